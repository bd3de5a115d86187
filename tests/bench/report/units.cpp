#include "report/units.h"

#include <fmt/format.h>

#include <cmath>

namespace drover::bench {
namespace {

std::string rounded(double value) {
  return std::abs(value) >= 999.5 ? as_count(value) : fmt::format("{:.3g}", std::round(value * 1000) / 1000);
}

}  // namespace

std::string as_count(double value) { return fmt::format("{}", fmt::group_digits(std::llround(std::abs(value)))); }

std::string as_time(double seconds) {
  if (seconds >= 1) return rounded(seconds) + " s";
  return seconds >= 1e-3 ? rounded(seconds * 1e3) + " ms" : rounded(seconds * 1e6) + " µs";
}

std::string as_bytes(double bytes) {
  if (std::abs(bytes) >= 1 << 20) return rounded(bytes / (1 << 20)) + " MiB";
  return std::abs(bytes) >= 1024 ? rounded(bytes / 1024) + " KiB" : rounded(bytes) + " B";
}

std::string as_ratio(double value) { return rounded(value) + "x"; }

std::string as_percent(double share) { return rounded(share * 100) + "%"; }

}  // namespace drover::bench
