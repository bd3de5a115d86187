#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cache/routes.h"
#include "redis/pool.h"

namespace drover {

struct RoutedKey {
  RoutePtr route;
  std::string key;
};

/// An error frame for each key that must not be written.
using RevokeErrors = std::map<std::string, std::string>;

/// Prepares for a write to each key: stops a running load from filling, forgets "not found", opens the settle window
/// and teaches the Bloom filter. `keys` is not empty.
void revoke(Pool& pool, std::vector<RoutedKey> keys, std::function<void(RevokeErrors)> done);

}  // namespace drover
