#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/config.h"

namespace drover {

/// The proxy: its listeners, and a thread for each event loop. Call it from one other thread.
/// A process has one, which is never destroyed: the process exits around it.
class Server {
 public:
  static Result<Server*> start(const std::shared_ptr<const Config>& config);
  virtual ~Server() = default;

  /// Keeps the old configuration if the new one cannot be used. `config` differs from the first only in keys that
  /// need no restart.
  virtual Status reload(const std::shared_ptr<const Config>& config) = 0;
  /// Whether every loop gets round to a question within `limit`.
  virtual bool responsive(Millis limit) = 0;

  /// Stops accepting, and closes each client once it has nothing under way.
  virtual void drain() = 0;
  /// Gives up the loads that are still running, and releases their leases.
  virtual void abandon_loads() = 0;
  virtual bool has_clients() = 0;
  virtual bool has_loads() = 0;
};

}  // namespace drover
