#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "routing/pattern.h"

namespace drover {

/// Finds the first pattern that matches a key. It runs for every key that a client sends: it allocates nothing,
/// and its time does not grow with the number of patterns that start differently.
class Router {
 public:
  static constexpr std::size_t kNone = SIZE_MAX;
  static constexpr int kAnyDatabase = -1;

  /// Patterns are numbered from 0, in the order of these calls.
  void add(const KeyPattern& pattern, int db);
  /// The number of the first match in database `db`, or `kNone`.
  std::size_t match(int db, std::string_view key) const;

 private:
  struct Route {
    KeyPattern pattern;
    int db;
    std::size_t number;
  };
  /// A node of a radix tree of the patterns' prefixes.
  struct Node {
    std::string prefix;
    std::vector<Route> routes;              // those with exactly this prefix, in order
    std::array<std::uint32_t, 256> next{};  // by the byte after the prefix; 0 is none
  };

  Node& node_for(std::string_view prefix);

  std::vector<Node> nodes_{1};
  std::size_t count_ = 0;
};

}  // namespace drover
