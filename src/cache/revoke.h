#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cache/routes.h"
#include "redis/pool.h"

namespace drover {

struct RoutedKey {
  RoutePtr route;
  std::string key;
};

/// Prepares for a write to each key: stops a running load from filling, forgets "not found", opens the settle window
/// and teaches the Bloom filter. `keys` is not empty. `done` gets an error frame, or nothing if all went well.
void revoke(Pool& pool, std::vector<RoutedKey> keys, std::function<void(std::string)> done);

}  // namespace drover
