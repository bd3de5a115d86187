#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace drover::cli {

/// Prints `text`, which may have several lines, in a column beside its label.
inline void print_row(std::string_view label, std::string_view text) {
  do {
    const auto line = text.substr(0, text.find('\n'));
    fmt::print("{:<9}{}\n", std::exchange(label, ""), line);
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  } while (!text.empty());
}

}  // namespace drover::cli
