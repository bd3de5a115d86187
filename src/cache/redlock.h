#pragma once

#include <memory>
#include <string>
#include <vector>

#include "redis/connection.h"

namespace drover {

/// A lock held on a majority of independent masters. It keeps a second load from running beside the first when a
/// failover loses the lease; the gate remains the fence.
class Redlock {
 public:
  enum class Verdict { held, contended, unreachable };

  static Result<std::shared_ptr<Redlock>> create(Loop& loop, const LockConfig& config);
  Redlock(Loop& loop, Millis life) : loop_(loop), life_(life) {}

  /// Unless it is held, nothing is left behind.
  Task<Verdict> acquire(std::string name, std::string token);
  void renew(std::string_view name, std::string_view token);
  void release(std::string_view name, std::string_view token);

 private:
  Loop& loop_;
  Millis life_;
  std::vector<std::unique_ptr<Connection>> masters_;
};

}  // namespace drover
