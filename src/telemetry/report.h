#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "telemetry/metrics.h"

namespace drover::activity {

/// What a server tells `drover top`. Counts run from the server's start; text has been through `printable`.
struct Report {
  using Buckets = std::array<std::int64_t, Histogram::kBounds.size() + 1>;

  struct Route {
    std::string name;
    std::int64_t near_hits = 0, redis_hits = 0, misses = 0, loads = 0, failed_loads = 0;
    Buckets load_times{}, wait_times{};
  };
  struct Source {
    std::string name;
    std::int64_t running = 0, queued = 0, connections = 0, requests = 0;
    bool breaker_open = false;
  };
  struct Key {
    std::string key, route;
    double per_second = 0;
  };
  struct Load {
    std::string key, route, outcome;
    double seconds = 0, seconds_ago = 0;
  };

  std::string version;
  double uptime = 0;
  bool config_valid = true;
  std::int64_t clients = 0, commands = 0, waiters = 0, near_bytes = 0, resident_bytes = 0;
  std::vector<Route> routes;
  std::vector<Source> sources;
  std::vector<Key> keys;    // hottest first
  std::vector<Load> loads;  // slowest first
};

std::string to_json(const Report& report);
Result<Report> parse_report(std::string_view json);

}  // namespace drover::activity
