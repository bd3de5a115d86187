#pragma once

#include <string>

namespace drover::bench {

/// Writes a figure with its unit, to about three digits.
using Unit = std::string (*)(double);

std::string as_count(double value);
std::string as_time(double seconds);
std::string as_bytes(double bytes);
std::string as_ratio(double value);
std::string as_percent(double share);

}  // namespace drover::bench
