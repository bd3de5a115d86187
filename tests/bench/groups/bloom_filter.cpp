#include "groups/groups.h"
#include "load/machine.h"
#include "stage/items.h"
#include "support/databases.h"

namespace drover::bench {
namespace {

constexpr double kErrorRate = 0.01;  // the default

Samples read_during_build(const Contender& sidecar, const Keys& keys) {
  Generator generator(sidecar.endpoint, {.traffic = gets(keys), .connections = 10, .rate = 2000});
  Samples latency;
  test::until(
      "the filter is built",
      [&] {
        latency.add(generator.run_for(200ms).latency);
        return bloom_is_built(sidecar);
      },
      5min);
  return latency;
}

}  // namespace

Section bloom_filter(const Options& options) {
  const Keys rows{kRouted, options.size(10'000'000, 200'000)};
  const Keys others{kUnrouted, 1000};
  const test::Postgres postgres({"wal_level=minimal", "max_wal_senders=0"});
  postgres.sql(postgres_items(rows.count));
  Stage stage;
  stage.fill(others);

  const auto began = Clock::now();
  const auto sidecar = stage.drover(kDrover, items_from(postgres.url(), {{"bloom", "{query: SELECT id FROM items}"}}));
  const auto latency = read_during_build(sidecar, others);
  const double build_time = seconds(Clock::now() - began);
  const double peak = peak_resident_bytes(sidecar.proxy);

  const double queries_before = sidecar.drover->metric("source_requests_total");
  const auto flood = Generator(sidecar.endpoint, {.traffic = absent_gets(rows), .depth = 16})
                         .run_requests(options.size(200'000, 30'000));
  const double queries = sidecar.drover->metric("source_requests_total") - queries_before;
  const auto asked = static_cast<double>(flood.requests);

  return {
      .targets = {{"Absent ids that reach PostgreSQL", queries / asked, as_percent, Bound::at_most, 1.5 * kErrorRate},
                  {"Drover's peak memory during the build", peak, as_bytes, Bound::at_most, 100 << 20},
                  {"Slowest read during the build", latency.max(), as_time, Bound::at_most, 0.05}},
      .tables = {{{"Ids", "Build", "p50 of reads meanwhile", "p99", "Absent ids asked for", "Answered a second"},
                  {as_count(static_cast<double>(rows.count)), as_time(build_time), as_time(latency.median()),
                   as_time(latency.quantile(0.99)), as_count(asked), as_count(asked / flood.elapsed())}}}};
}

}  // namespace drover::bench
