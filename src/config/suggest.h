#pragma once

#include <span>
#include <string>
#include <string_view>

namespace drover::config {

/// `a, b or c`.
std::string either(std::span<const std::string_view> words);
/// `did you mean ttl?` if one of `known` is near `word`, and otherwise `use a, b or c`.
std::string suggest(std::string_view word, std::span<const std::string_view> known);

}  // namespace drover::config
