#pragma once

#include <chrono>

namespace drover {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Millis = std::chrono::milliseconds;
using namespace std::chrono_literals;

}  // namespace drover
