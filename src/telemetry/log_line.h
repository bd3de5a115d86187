#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "config/config.h"

namespace drover::log {

/// One line of ASCII with its newline, whatever bytes `message` holds and however long it is.
std::string format_line(LogConfig::Format format, std::chrono::system_clock::time_point time, LogConfig::Level level,
                        std::string_view message);

}  // namespace drover::log
