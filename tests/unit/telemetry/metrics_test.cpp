#include "telemetry/metrics.h"

#include "support/catch.h"

namespace drover {
namespace {

bool shows(const std::string& line) { return render_metrics().find("\n" + line + "\n") != std::string::npos; }

}  // namespace

TEST_CASE("counts carry their route, tier and outcome") {
  const auto route = route_metrics("item:{id}");
  route->near_hits.add(3);
  route->redis_hits.add(4);
  route->loads_not_found.add();
  CHECK(shows(R"(drover_hits_total{route="item:{id}",tier="near"} 3)"));
  CHECK(shows(R"(drover_hits_total{route="item:{id}",tier="redis"} 4)"));
  CHECK(shows(R"(drover_loads_total{route="item:{id}",outcome="not_found"} 1)"));
  CHECK(shows(R"(drover_loads_total{route="item:{id}",outcome="failed"} 0)"));
}

TEST_CASE("a label's quotes, backslashes and newlines are escaped") {
  const auto source = source_metrics("a\"b\\c\nd");
  CHECK(shows(R"(drover_source_queued{source="a\"b\\c\nd"} 0)"));
}

TEST_CASE("a histogram is cumulative, in seconds, and its bounds are inclusive") {
  const auto route = route_metrics("r");
  for (const auto took : {1ms, 499ms, 20'000ms}) route->load_seconds.observe(took);
  CHECK(shows(R"(drover_load_duration_seconds_bucket{route="r",le="0.0005"} 0)"));
  CHECK(shows(R"(drover_load_duration_seconds_bucket{route="r",le="0.001"} 1)"));
  CHECK(shows(R"(drover_load_duration_seconds_bucket{route="r",le="10"} 2)"));
  CHECK(shows(R"(drover_load_duration_seconds_bucket{route="r",le="+Inf"} 3)"));
  CHECK(shows(R"(drover_load_duration_seconds_sum{route="r"} 20.5)"));
  CHECK(shows(R"(drover_load_duration_seconds_count{route="r"} 3)"));
}

TEST_CASE("a route's counts last while anyone holds them, and then leave the page") {
  auto old_config = route_metrics("kept");
  old_config->misses.add(7);
  auto new_config = route_metrics("kept");
  old_config.reset();
  CHECK(shows(R"(drover_misses_total{route="kept"} 7)"));
  new_config.reset();
  CHECK(render_metrics().find("\"kept\"") == std::string::npos);
}

TEST_CASE("a gauge counts an object for as long as it lives") {
  {
    const Counted client{metrics().clients};
    CHECK(shows("drover_clients 1"));
  }
  CHECK(shows("drover_clients 0"));
}

}  // namespace drover
