#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace drover {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }
constexpr bool is_name_char(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// The identifier that `text` starts with; empty if there is none.
constexpr std::string_view leading_name(std::string_view text) {
  if (text.empty() || is_digit(text.front())) return {};
  return {text.begin(), std::ranges::find_if_not(text, is_name_char)};
}

}  // namespace drover
