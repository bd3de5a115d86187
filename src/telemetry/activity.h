#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

/// What `drover top` shows beyond the metrics. It holds keys, so it is never served on `admin`. Any thread may call.
namespace drover::activity {

/// The relay reports one key in this many, at random.
constexpr unsigned kSampleEvery = 16;

/// Whether `report` was called in the last few seconds. Keys are sampled only then. It costs one atomic read.
bool watched(Time now);
/// `route` is the matching pattern, or empty.
void saw_key(std::string_view key, std::string_view route);
/// Called for every load, watched or not.
void saw_load(std::string_view key, std::string_view route, Clock::duration took, std::string_view outcome);

/// The reply to `DROVER TOP`, as JSON: the metrics, the hottest keys and the slowest recent loads.
std::string report(Time now);

}  // namespace drover::activity
