#pragma once

#include <span>
#include <string_view>

namespace drover::config {

/// A key that a configuration may hold. Its default is in config.h, and its meaning in docs/configuration.md.
struct Setting {
  std::string_view section;
  std::string_view key;
  std::string_view least;  // the range of a number, as a user would write it
  std::string_view most;
};

std::span<const Setting> settings();
/// Null if there is none.
const Setting* find_setting(std::string_view section, std::string_view key);

}  // namespace drover::config
