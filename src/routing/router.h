#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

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
};

}  // namespace drover
