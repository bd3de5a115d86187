#include "telemetry/activity.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/text.h"
#include "telemetry/hot_keys.h"
#include "telemetry/metrics.h"
#include "telemetry/report.h"
#include "telemetry/slow_loads.h"

namespace drover::activity {
namespace {

constexpr auto kWatchedFor = 5s;
constexpr std::size_t kKeysReported = 50;

const Time started = Clock::now();
std::atomic<Time> watched_until{};
std::mutex mutex;  // guards the two below
HotKeys hot_keys{started};
SlowLoads slow_loads;

Report::Buckets counts(const Histogram& histogram) {
  Report::Buckets result{};
  std::ranges::transform(histogram.buckets, result.begin(), &Metric::value);
  return result;
}

Report::Route summary(std::string_view name, const RouteMetrics& route) {
  const auto failed = route.loads_failed.value();
  return {.name = printable(name),
          .near_hits = route.near_hits.value(),
          .redis_hits = route.redis_hits.value(),
          .misses = route.misses.value(),
          .loads = route.loads_found.value() + route.loads_not_found.value() + failed,
          .failed_loads = failed,
          .load_times = counts(route.load_seconds),
          .wait_times = counts(route.wait_seconds)};
}

Report::Source summary(std::string_view name, const SourceMetrics& source) {
  return {.name = printable(name),
          .running = source.running.value(),
          .queued = source.queued.value(),
          .connections = source.connections.value(),
          .requests = source.requests.value(),
          .breaker_open = source.breaker_open.value() != 0};
}

Report counters(Time now) {
  const auto& process = metrics();
  Report result{.version = DROVER_VERSION,
                .uptime = std::chrono::duration<double>{now - started}.count(),
                .config_valid = process.config_valid.value() != 0,
                .clients = process.clients.value(),
                .commands = process.commands.value(),
                .waiters = process.waiters.value(),
                .near_bytes = process.near_bytes.value(),
                .resident_bytes = resident_bytes()};
  for (const auto& [name, route] : all_route_metrics()) result.routes.push_back(summary(name, *route));
  for (const auto& [name, source] : all_source_metrics()) result.sources.push_back(summary(name, *source));
  return result;
}

}  // namespace

bool watched(Time now) { return now < watched_until.load(std::memory_order_relaxed); }

void saw_key(std::string_view key, std::string_view route) {
  const std::lock_guard lock{mutex};
  hot_keys.add(key, route);
}

void saw_load(std::string_view key, std::string_view route, Clock::duration took, std::string_view outcome) {
  const std::lock_guard lock{mutex};
  slow_loads.add(Clock::now(), key, route, took, outcome);
}

std::string report(Time now) {
  auto result = counters(now);
  {
    const std::lock_guard lock{mutex};
    // Nothing was sampled while nobody watched, so that time must not count towards a rate.
    if (!watched(now)) hot_keys = HotKeys{now};
    watched_until = now + kWatchedFor;
    result.keys = hot_keys.hottest(now, kKeysReported);
    result.loads = slow_loads.slowest(now);
  }
  for (auto& key : result.keys) key.per_second *= kSampleEvery;
  return to_json(result);
}

}  // namespace drover::activity
