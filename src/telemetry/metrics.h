#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/time.h"

namespace drover {

/// A counter or a gauge. Any thread may use it.
class Metric {
 public:
  void add(std::int64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  void sub(std::int64_t amount = 1) { add(-amount); }
  void set(std::int64_t value) { value_.store(value, std::memory_order_relaxed); }
  std::int64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_{0};
};

/// Counts in a gauge for as long as it lives.
class Counted {
 public:
  explicit Counted(Metric& gauge) : gauge_(gauge) { gauge_.add(); }
  ~Counted() { gauge_.sub(); }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

 private:
  Metric& gauge_;
};

class Histogram {
 public:
  static constexpr std::array kBounds{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                      0.1,    0.25,  0.5,    1.0,   2.5,  5.0,   10.0};

  void observe(Clock::duration took);

  std::array<Metric, kBounds.size() + 1> buckets;  // not cumulative; the last has no bound
  Metric nanoseconds;
};

struct RouteMetrics {
  Metric near_hits, redis_hits, misses;  // every routed read is one of these
  Metric coalesced;                      // misses that joined a flight under way
  Metric loads_found, loads_not_found, loads_failed;
  Metric refreshes;  // loads started for a stale value
  Metric refused_fills, lost_leases, wait_timeouts;
  Metric unlocked_loads;  // run without a lease, because Redis could not give one
  Metric revocations, failed_revocations;
  Metric bloom_denials, bloom_builds, bloom_failed_builds;
  Histogram load_seconds, wait_seconds;
};

struct SourceMetrics {
  Metric running, queued, connections, breaker_open;  // gauges
  Metric requests;                                    // queries and HTTP calls; a batch is one
  Metric rejected;                                    // by a full queue or the breaker
  Metric invalidations, invalidation_gaps;
};

struct ProcessMetrics {
  Metric clients, private_clients, redis_connections, flights, waiters, near_entries, near_bytes;  // gauges
  Metric config_valid;  // gauge: 0 while the file on disk is refused
  Metric connections, commands, protocol_errors;
  Metric clients_refused, clients_closed_over_limit;
  Metric redis_failures;  // connections to Redis that failed or were lost
  Metric redirects, topology_changes;
  Metric reloads, failed_reloads;
};

ProcessMetrics& metrics();
/// The same object for as long as anyone holds it, so that counts go on through a reload. Only those held are shown.
std::shared_ptr<RouteMetrics> route_metrics(const std::string& pattern);
std::shared_ptr<SourceMetrics> source_metrics(const std::string& name);
std::map<std::string, std::shared_ptr<RouteMetrics>> all_route_metrics();
std::map<std::string, std::shared_ptr<SourceMetrics>> all_source_metrics();
/// 0 where `/proc` is not mounted.
std::int64_t resident_bytes();

/// Everything above, with `Buffer::allocated()`, the process's memory and the build, in Prometheus's text format.
/// A field is shown once it has a row in exposition.cpp.
std::string render_metrics();

}  // namespace drover
