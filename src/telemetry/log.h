#pragma once

#include <fmt/format.h>

#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/time.h"
#include "config/config.h"

/// Logs go to standard error from a thread of their own; when it falls behind, lines are dropped.
/// Pass keys and other text from outside through `printable`. Never pass a value.
namespace drover::log {

using Level = LogConfig::Level;

void configure(const LogConfig& config);
/// Writes out what is queued, or gives up after a second. Call it before the process exits.
void flush();
/// How many lines were lost because standard error did not keep up.
std::uint64_t dropped();
bool enabled(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void at(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(level)) write(level, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::debug, format, std::forward<Args>(args)...);
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::info, format, std::forward<Args>(args)...);
}
template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::warn, format, std::forward<Args>(args)...);
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::error, format, std::forward<Args>(args)...);
}

/// Lets one warning of a kind through every few seconds, saying how many it held back. Any thread may use it.
class Throttle {
 public:
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    if (admit(Clock::now())) emit(fmt::format(format, std::forward<Args>(args)...));
  }
  bool admit(Time now);

 private:
  void emit(std::string_view message);

  std::atomic<Time> next_{};
  std::atomic<std::uint64_t> held_back_{0};
};

}  // namespace drover::log
