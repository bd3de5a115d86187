// Every metric's name, type and meaning, and their rendering in Prometheus's text format.

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <ctime>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"

namespace drover {
namespace {

constexpr std::string_view kCounter = "counter";
constexpr std::string_view kGauge = "gauge";

/// A row with no type adds a series to the family above it.
template <class Owner>
struct Row {
  Metric Owner::* field;
  std::string_view name;
  std::string_view label;
  std::string_view type;
  std::string_view help;
};

using P = ProcessMetrics;
using R = RouteMetrics;
using S = SourceMetrics;

// clang-format off
constexpr auto kProcessRows = std::to_array<Row<P>>({
  {&P::clients, "clients", "", kGauge, "Client connections that are open."},
  {&P::private_clients, "private_clients", "", kGauge, "Clients with a Redis connection of their own."},
  {&P::redis_connections, "redis_connections", "", kGauge, "Connections to Redis that are open."},
  {&P::flights, "flights", "", kGauge, "Missing keys that are being loaded or awaited."},
  {&P::waiters, "waiters", "", kGauge, "Reads that are waiting for a load."},
  {&P::near_entries, "near_cache_entries", "", kGauge, "Values in the near cache."},
  {&P::near_bytes, "near_cache_bytes", "", kGauge, "Memory that the near cache holds."},
  {&P::config_valid, "config_valid", "", kGauge, "0 while the config file on disk is refused, else 1."},
  {&P::connections, "client_connections_total", "", kCounter, "Client connections accepted."},
  {&P::commands, "commands_total", "", kCounter, "Commands received from clients."},
  {&P::protocol_errors, "protocol_errors_total", "", kCounter, "Requests that were not valid RESP."},
  {&P::clients_refused, "clients_refused_total", "", kCounter, "Client connections refused at a limit."},
  {&P::clients_closed_over_limit, "clients_closed_over_limit_total", "", kCounter, "Clients closed for holding too much memory."},
  {&P::redis_failures, "redis_failures_total", "", kCounter, "Connections to Redis that failed or were lost."},
  {&P::redirects, "redis_redirects_total", "", kCounter, "MOVED and ASK replies followed."},
  {&P::topology_changes, "redis_topology_changes_total", "", kCounter, "Changes of master or of slot map."},
  {&P::reloads, "config_reloads_total", "", kCounter, "Reloads of the config that took effect."},
  {&P::failed_reloads, "config_reload_failures_total", "", kCounter, "Reloads of the config that were refused."},
});

constexpr auto kRouteRows = std::to_array<Row<R>>({
  {&R::near_hits, "hits_total", R"(tier="near")", kCounter, "Routed reads that found a value, by where."},
  {&R::redis_hits, "hits_total", R"(tier="redis")"},
  {&R::misses, "misses_total", "", kCounter, "Routed reads that found no value at first."},
  {&R::coalesced, "coalesced_total", "", kCounter, "Misses that joined another miss of the same key."},
  {&R::loads_found, "loads_total", R"(outcome="found")", kCounter, "Loads from the source, by outcome."},
  {&R::loads_not_found, "loads_total", R"(outcome="not_found")"},
  {&R::loads_failed, "loads_total", R"(outcome="failed")"},
  {&R::refreshes, "refreshes_total", "", kCounter, "Loads started for a stale value."},
  {&R::unlocked_loads, "unlocked_loads_total", "", kCounter, "Loads run without a lease, and not stored."},
  {&R::refused_fills, "refused_fills_total", "", kCounter, "Loaded values not stored, because of a write or a lost lease."},
  {&R::lost_leases, "lost_leases_total", "", kCounter, "Leases that were gone when their holder renewed them."},
  {&R::wait_timeouts, "wait_timeouts_total", "", kCounter, "Reads that waited for a load for the whole of the route's wait."},
  {&R::revocations, "revocations_total", "", kCounter, "Gates revoked ahead of a write."},
  {&R::failed_revocations, "revocation_failures_total", "", kCounter, "Revocations that failed, and failed their write."},
  {&R::bloom_denials, "bloom_denials_total", "", kCounter, "Misses that the Bloom filter answered without a load."},
  {&R::bloom_builds, "bloom_builds_total", "", kCounter, "Bloom filters that this process built."},
  {&R::bloom_failed_builds, "bloom_build_failures_total", "", kCounter, "Builds of the Bloom filter that failed."},
});

constexpr auto kSourceRows = std::to_array<Row<S>>({
  {&S::running, "source_running", "", kGauge, "Requests that the source is working on."},
  {&S::queued, "source_queued", "", kGauge, "Loads that wait for a turn at the source."},
  {&S::connections, "source_connections", "", kGauge, "Connections to the source that are open."},
  {&S::breaker_open, "source_breaker_open", "", kGauge, "1 while the circuit breaker refuses loads, else 0."},
  {&S::requests, "source_requests_total", "", kCounter, "Queries and HTTP requests sent. A batch is one."},
  {&S::rejected, "source_rejected_total", "", kCounter, "Loads refused by a full queue or an open breaker."},
  {&S::invalidations, "source_invalidations_total", "", kCounter, "Keys named by the source's LISTEN channel."},
  {&S::invalidation_gaps, "source_invalidation_gaps_total", "", kCounter, "Times that notifications may have been missed."},
});
// clang-format on

// A field with no row would silently never be shown.
static_assert(kProcessRows.size() * sizeof(Metric) == sizeof(P), "each field of ProcessMetrics needs a row");
static_assert(kRouteRows.size() * sizeof(Metric) + 2 * sizeof(Histogram) == sizeof(R), "each field needs a row");
static_assert(kSourceRows.size() * sizeof(Metric) == sizeof(S), "each field of SourceMetrics needs a row");

/// Each owner with its label, ready to print.
template <class Owner>
using Labelled = std::vector<std::pair<std::string, const Owner*>>;

std::string label(std::string_view name, std::string value) {
  boost::replace_all(value, "\\", "\\\\");
  boost::replace_all(value, "\"", "\\\"");
  boost::replace_all(value, "\n", "\\n");
  return fmt::format("{}=\"{}\"", name, value);
}

template <class Owner>
Labelled<Owner> labelled(std::string_view name, const std::map<std::string, std::shared_ptr<Owner>>& owners) {
  Labelled<Owner> result;
  for (const auto& [value, owner] : owners) result.emplace_back(label(name, value), owner.get());
  return result;
}

class Page {
 public:
  template <class Value>
  void single(std::string_view name, std::string_view type, std::string_view help, Value value,
              std::string_view labels = "") {
    family(name, type, help);
    sample(name, labels, "", value);
  }

  template <class Rows, class Owner>
  void table(const Rows& rows, const Labelled<Owner>& owners) {
    for (const auto& row : rows) {
      if (!row.type.empty()) family(row.name, row.type, row.help);
      for (const auto& [labels, owner] : owners) sample(row.name, labels, row.label, (owner->*row.field).value());
    }
  }

  void histogram(std::string_view name, std::string_view help, Histogram R::* field, const Labelled<R>& routes) {
    family(name, "histogram", help);
    const auto bucket = fmt::format("{}_bucket", name);
    for (const auto& [labels, route] : routes) {
      const auto& [buckets, nanoseconds] = route->*field;
      std::int64_t count = 0;
      for (std::size_t i = 0; i < buckets.size(); ++i) {
        count += buckets[i].value();
        const auto bound = i < Histogram::kBounds.size() ? fmt::to_string(Histogram::kBounds[i]) : "+Inf";
        sample(bucket, labels, label("le", bound), count);
      }
      sample(fmt::format("{}_sum", name), labels, "", static_cast<double>(nanoseconds.value()) / std::nano::den);
      sample(fmt::format("{}_count", name), labels, "", count);
    }
  }

  std::string finish() { return std::move(text_); }

 private:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    fmt::format_to(std::back_inserter(text_), "# HELP drover_{0} {1}\n# TYPE drover_{0} {2}\n", name, help, type);
  }

  template <class Value>
  void sample(std::string_view name, std::string_view labels, std::string_view extra, Value value) {
    const auto set = labels.empty() ? "" : fmt::format("{{{}{}{}}}", labels, extra.empty() ? "" : ",", extra);
    fmt::format_to(std::back_inserter(text_), "drover_{}{} {}\n", name, set, value);
  }

  std::string text_;
};

}  // namespace

std::string render_metrics() {
  const auto held_routes = all_route_metrics();
  const auto held_sources = all_source_metrics();
  const auto routes = labelled("route", held_routes);

  Page page;
  page.single("build_info", kGauge, "Always 1, with the version as a label.", 1, label("version", DROVER_VERSION));
  page.single("resident_memory_bytes", kGauge, "Resident memory of the process.", resident_bytes());
  page.single("buffer_bytes", kGauge, "Memory that holds requests and replies.", Buffer::allocated());
  page.single("cpu_seconds_total", kCounter, "Processor time used.",
              static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  page.single("log_lines_dropped_total", kCounter, "Log lines lost to a slow standard error.", log::dropped());
  page.table(kProcessRows, Labelled<P>{{"", &metrics()}});
  page.table(kRouteRows, routes);
  page.histogram("load_duration_seconds", "Time that loads took.", &R::load_seconds, routes);
  page.histogram("wait_duration_seconds", "Time that reads waited after a miss.", &R::wait_seconds, routes);
  page.table(kSourceRows, labelled("source", held_sources));
  return page.finish();
}

}  // namespace drover
