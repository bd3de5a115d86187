#pragma once

#include "cache/flights.h"

namespace drover::cli {

/// Redis, the sources and the miss path, on one loop and with no listener, for the commands that run once.
/// Like the server, it is never destroyed: the process exits around it.
struct Backend {
  /// Prints the reason, and yields null, if a certificate cannot be used.
  static Backend* open(const std::shared_ptr<const Config>& config);
  Backend(const std::shared_ptr<const Config>& config, const RedisSettings& settings);

  Loop loop;
  Topology topology;
  Discovery discovery;
  Pool pool{topology};
  Flights flights;
  Routes routes;
};

}  // namespace drover::cli
