#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

/// What an error says about the server that it came from. Each takes the text without its `-`.
namespace drover::errors {

constexpr std::string_view kUnavailable = "ERR drover: Redis is unavailable";
constexpr std::string_view kLoginRefused = "ERR drover: Redis no longer accepts this login";

inline bool starts_with_any(std::string_view error, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return error.starts_with(start); });
}

/// Redis can serve neither reads nor writes.
inline bool is_outage(std::string_view error) {
  return starts_with_any(error, {kUnavailable, "LOADING ", "CLUSTERDOWN ", "MASTERDOWN "});
}

/// Redis serves reads, but takes no write for now. Before Redis 7, a script's error is wrapped in other words.
inline bool is_write_refusal(std::string_view error) {
  const std::initializer_list<std::string_view> codes{"OOM ", "READONLY ", "TRYAGAIN ", "MISCONF ", "NOREPLICAS "};
  const auto wrapped = error.starts_with("ERR Error running script") ? error.find(" -") : std::string_view::npos;
  return starts_with_any(wrapped == std::string_view::npos ? error : error.substr(wrapped + 2), codes);
}

}  // namespace drover::errors
