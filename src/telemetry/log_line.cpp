#include "telemetry/log_line.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>
#include <boost/json/serialize.hpp>

#include "base/text.h"

namespace drover::log {
namespace {

constexpr std::size_t kLongestMessage = 4 * kKiB;
constexpr std::array<std::string_view, 4> kLevelNames{"debug", "info", "warn", "error"};

std::string timestamp(std::chrono::system_clock::time_point time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(second)),
                     (time - second) / 1ms);
}

}  // namespace

std::string format_line(LogConfig::Format format, std::chrono::system_clock::time_point time, LogConfig::Level level,
                        std::string_view message) {
  const auto name = kLevelNames.at(static_cast<std::size_t>(level));
  const auto text = printable(message, kLongestMessage);
  if (format == LogConfig::Format::text) return fmt::format("{} {:<5} {}\n", timestamp(time), name, text);
  return fmt::format("{{\"time\":\"{}\",\"level\":\"{}\",\"message\":{}}}\n", timestamp(time), name,
                     boost::json::serialize(boost::json::string_view{text}));
}

}  // namespace drover::log
