#include "cli/top_screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "config/config.h"

namespace drover::cli {
namespace {

using activity::Report;

constexpr auto kNothing = "-";

std::string amount(double value) {
  if (value >= 999'500) return fmt::format("{:.1f}M", value / 1e6);
  if (value >= 99'950) return fmt::format("{:.0f}k", value / 1e3);
  if (value >= 9'999.5) return fmt::format("{:.1f}k", value / 1e3);
  return fmt::format("{:.{}f}", value, value > 0 && value < 9.95 ? 1 : 0);
}

std::string rate(std::int64_t count, double seconds) {
  return seconds > 0 ? amount(static_cast<double>(count) / seconds) : kNothing;
}

/// Rounds down, so that 100% means no miss at all.
std::string percent(std::int64_t part, std::int64_t whole) {
  if (whole <= 0) return kNothing;
  const auto thousandths = 1000 * part / whole;
  return part == whole ? "100%" : fmt::format("{}.{}%", thousandths / 10, thousandths % 10);
}

std::string duration(double seconds) {
  if (seconds >= 2 * 86'400) return fmt::format("{:.0f}d", seconds / 86'400);
  if (seconds >= 2 * 3'600) return fmt::format("{:.0f}h", seconds / 3'600);
  if (seconds >= 2 * 60) return fmt::format("{:.0f}m", seconds / 60);
  if (seconds >= 1) return fmt::format("{:.{}f}s", seconds, seconds < 10 ? 1 : 0);
  return fmt::format("{:.{}f}ms", seconds * 1e3, seconds < 0.00995 ? 1 : 0);
}

std::string mebibytes(std::int64_t bytes) { return fmt::format("{:.1f}MiB", static_cast<double>(bytes) / kMiB); }

/// Interpolates within a bucket, as Prometheus's `histogram_quantile` does.
std::string quantile(const Report::Buckets& buckets, double fraction) {
  auto rank = fraction * static_cast<double>(std::reduce(buckets.begin(), buckets.end()));
  if (rank <= 0) return kNothing;
  double lower = 0;
  for (std::size_t i = 0; i < Histogram::kBounds.size(); ++i) {
    const auto count = static_cast<double>(buckets[i]);
    if (rank <= count) return duration(lower + (Histogram::kBounds[i] - lower) * rank / count);
    rank -= count;
    lower = Histogram::kBounds[i];
  }
  return ">" + duration(lower);
}

/// A count starts again when a reload drops its route or source and another brings it back.
std::int64_t growth(std::int64_t now, std::int64_t before) { return now >= before ? now - before : now; }

template <class Item>
std::map<std::string, Item> by_name(const std::vector<Item>& items) {
  std::map<std::string, Item> result;
  for (const auto& item : items) result.emplace(item.name, item);
  return result;
}

Report::Route since(Report::Route route, const Report::Route& before) {
  using R = Report::Route;
  for (const auto count : {&R::near_hits, &R::redis_hits, &R::misses, &R::loads, &R::failed_loads}) {
    route.*count = growth(route.*count, before.*count);
  }
  for (const auto times : {&R::load_times, &R::wait_times}) {
    std::ranges::transform(route.*times, before.*times, (route.*times).begin(), growth);
  }
  return route;
}

std::int64_t reads(const Report::Route& route) { return route.near_hits + route.redis_hits + route.misses; }

Table routes_table(const Report& before, const Report& now) {
  auto earlier = by_name(before.routes);
  std::vector<Report::Route> routes;
  routes.reserve(now.routes.size());
  for (const auto& route : now.routes) routes.push_back(since(route, earlier[route.name]));
  // Trouble comes first, so that a short screen does not hide it.
  std::ranges::sort(routes, {},
                    [](const auto& route) { return std::tuple{route.failed_loads == 0, -reads(route), route.name}; });

  const auto seconds = now.uptime - before.uptime;
  Table table{1, {"ROUTE", "READ/s", "HIT", "NEAR", "LOAD/s", "FAIL/s", "LOAD50", "LOAD99", "WAIT99"}};
  for (const auto& route : routes) {
    const auto all = reads(route);
    table.rows.push_back(
        {{route.name, rate(all, seconds), percent(all - route.misses, all), percent(route.near_hits, all),
          rate(route.loads, seconds), rate(route.failed_loads, seconds), quantile(route.load_times, 0.5),
          quantile(route.load_times, 0.99), quantile(route.wait_times, 0.99)},
         route.failed_loads > 0});
  }
  return table;
}

Table sources_table(const Report& before, const Report& now) {
  auto earlier = by_name(before.sources);
  auto sources = now.sources;
  std::ranges::sort(sources, {},
                    [](const auto& source) { return std::tuple{!source.breaker_open, -source.queued, source.name}; });

  Table table{1, {"SOURCE", "REQ/s", "RUNNING", "QUEUED", "CONNS", "BREAKER"}};
  for (const auto& source : sources) {
    const auto requests = growth(source.requests, earlier[source.name].requests);
    table.rows.push_back(
        {{source.name, rate(requests, now.uptime - before.uptime), fmt::to_string(source.running),
          fmt::to_string(source.queued), fmt::to_string(source.connections), source.breaker_open ? "open" : "closed"},
         source.breaker_open});
  }
  return table;
}

Table keys_table(const Report& now) {
  Table table{2, {"HOTTEST KEYS", "ROUTE", "USE/s"}};
  for (const auto& key : now.keys) {
    table.rows.push_back({{key.key, key.route.empty() ? "(unrouted)" : key.route, amount(key.per_second)}});
  }
  return table;
}

Table loads_table(const Report& now) {
  Table table{3, {"SLOWEST LOADS", "ROUTE", "OUTCOME", "TOOK", "AGO"}};
  for (const auto& load : now.loads) {
    table.rows.push_back(
        {{load.key, load.route, load.outcome, duration(load.seconds), fmt::format("{:.0f}s", load.seconds_ago)}});
  }
  return table;
}

std::vector<Line> header(std::string_view server, const Report& before, const Report& now) {
  std::vector<Line> lines{
      {fmt::format("drover {} at {}, up {}", printable(now.version), printable(server), duration(now.uptime))},
      {fmt::format("{} commands/s, {} clients, {} waiting, near cache {}, memory {}",
                   rate(now.commands - before.commands, now.uptime - before.uptime), now.clients, now.waiters,
                   mebibytes(now.near_bytes), mebibytes(now.resident_bytes))}};
  if (!now.config_valid) lines.push_back({"The config file was refused; the log says why.", Line::Style::alarm});
  return lines;
}

}  // namespace

std::vector<Line> render_top(std::string_view server, const Report& before, const Report& now, ScreenSize size) {
  auto screen = header(server, before, now);
  screen.resize(std::min(screen.size(), size.lines));
  for (auto& line : screen) line.text = line.text.substr(0, size.columns);
  const auto tables =
      lay_out({routes_table(before, now), sources_table(before, now), keys_table(now), loads_table(now)}, size.columns,
              size.lines - screen.size());
  screen.insert(screen.end(), tables.begin(), tables.end());
  return screen;
}

}  // namespace drover::cli
