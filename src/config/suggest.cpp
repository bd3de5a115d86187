#include "config/suggest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"

namespace drover::config {
namespace {

/// Levenshtein's, blind to case, of the words' starts.
std::size_t distance(std::string_view from, std::string_view to) {
  constexpr std::size_t kCompared = 32;
  to = to.substr(0, kCompared);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from.substr(0, kCompared)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (lower(c) == lower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string either(std::span<const std::string_view> words) {
  if (words.size() == 1) return std::string(words.front());
  return fmt::format("{} or {}", fmt::join(words.first(words.size() - 1), ", "), words.back());
}

std::string suggest(std::string_view word, std::span<const std::string_view> known) {
  const auto nearest = std::ranges::min(known, {}, [&](std::string_view each) { return distance(word, each); });
  const bool is_near = distance(word, nearest) <= std::max(word.size(), nearest.size()) / 2;
  constexpr std::size_t kListed = 30;
  if (is_near || known.size() > kListed) return fmt::format("did you mean {}?", nearest);
  return "use " + either(known);
}

}  // namespace drover::config
