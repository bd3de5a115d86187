#include "telemetry/activity.h"

#include <cmath>
#include <random>

#include "support/catch.h"
#include "telemetry/hot_keys.h"
#include "telemetry/report.h"
#include "telemetry/slow_loads.h"

namespace drover::activity {
namespace {

const Time kStart = Clock::now();

}  // namespace

TEST_CASE("hot keys stand out from a flood of distinct ones, in bounded memory") {
  HotKeys keys{kStart};
  std::minstd_rand random{1};
  for (int i = 0; i < 50'000; ++i) {
    keys.add(std::to_string(random()), "");
    if (i % 10 == 0) keys.add("hot", "h{rest}");
    if (i % 50 == 0) keys.add("warm", "");
  }
  const auto hottest = keys.hottest(kStart + 1s, 100'000);
  CHECK(hottest.size() <= HotKeys::kCapacity);
  CHECK(hottest.at(0).key == "hot");
  CHECK(hottest.at(0).route == "h{rest}");
  CHECK(std::abs(hottest.at(0).per_second - 5'000) <= 56'000.0 / HotKeys::kCapacity);
  CHECK(hottest.at(1).key == "warm");
}

TEST_CASE("a steady rate reads the same however often it is asked for, and fades once it stops") {
  HotKeys keys{kStart};
  auto now = kStart;
  for (const auto gap : {1000ms, 100ms, 2000ms, 500ms}) {
    for (int i = 0; i < gap / 10ms; ++i) keys.add("key", "");
    now += gap;
    CHECK(std::round(keys.hottest(now, 1).at(0).per_second) == 100);
  }
  CHECK(keys.hottest(now + 1min, 1).empty());
}

TEST_CASE("long keys are cut, but counted apart") {
  HotKeys keys{kStart};
  for (const auto* end : {"a", "b"}) keys.add(std::string(100'000, 'k') + end, "");
  const auto hottest = keys.hottest(kStart + 1s, 5);
  REQUIRE(hottest.size() == 2);
  CHECK(hottest[0].key.size() < 300);
}

TEST_CASE("the slowest loads are kept for a minute, and those they outranked outlive them") {
  SlowLoads loads;
  for (int i = 0; i < 1000; ++i) loads.add(kStart, std::to_string(i), "r", Millis{1000 + i * 7 % 1000}, "found");
  loads.add(kStart + 30s, "later", "r", 5ms, "failed");

  const auto during = loads.slowest(kStart + 40s);
  REQUIRE(during.size() == SlowLoads::kKept);
  CHECK(during.front().seconds == 1.999);
  CHECK(during.back().seconds == 1.980);

  const auto after = loads.slowest(kStart + 70s);
  REQUIRE(after.size() == 1);
  CHECK(after[0].key == "later");
  CHECK(after[0].seconds_ago == 40);
}

TEST_CASE("a report starts the sampling, and carries binary keys as text") {
  const auto route = route_metrics("item:{id}");
  route->loads_found.add(2);
  route->loads_failed.add();
  const auto now = Clock::now();
  CHECK_FALSE(watched(now));
  report(now);
  CHECK(watched(now + 2s));

  saw_key(std::string{"\xff\0\x1b\"", 4}, "");
  saw_load("item:\xfe", "item:{id}", 250ms, "found");
  const auto seen = parse_report(report(now + 1s));
  REQUIRE(seen);
  CHECK(seen->keys.at(0).key == R"(\xff\x00\x1b")");
  CHECK(std::round(seen->keys.at(0).per_second) == kSampleEvery);
  CHECK(seen->loads.at(0).key == R"(item:\xfe)");
  CHECK(seen->routes.at(0).loads == 3);
  CHECK_FALSE(watched(now + 10s));
}

TEST_CASE("text that is not a report is refused") {
  for (const auto* text : {"", "[]", "{}", R"({"version": 1})"}) CHECK_FALSE(parse_report(text));
}

}  // namespace drover::activity
