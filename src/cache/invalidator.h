#pragma once

#include <set>
#include <span>
#include <string>

#include "cache/routes.h"
#include "redis/pool.h"

namespace drover {

/// Deletes the keys that sources announce on their `invalidate` channels, just as a client's `DEL` would.
class Invalidator {
 public:
  explicit Invalidator(Pool& pool) : pool_(pool) {}

  void use(RoutesPtr routes);

 private:
  void announced(const std::string& source, std::string key);
  Task<> drain();
  /// Puts back into `pending_` the keys that are worth another try. Returns how many.
  Task<std::size_t> erase(std::span<const std::string> keys);

  Pool& pool_;
  RoutesPtr routes_;
  std::set<std::string> pending_;  // kept through an outage of Redis
  bool draining_ = false;
};

}  // namespace drover
