#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <sstream>

#include "scenarios/scenario.h"
#include "support/databases.h"

namespace drover::test {
namespace {

/// Gives the origin the rows below `count`, and their listing at `/ids`.
void stock(Origin& origin, int count) {
  std::string listing;
  for (int id = 0; id < count; ++id) {
    origin.set(path(id), "row");
    listing += std::to_string(id) + "\n";
  }
  origin.set("/ids", listing);
}

Setup bloom(const std::string& more = "") {
  return {.route = {{"bloom", "{path: /ids" + more + "}"}, {"settle", "50ms"}}};
}

/// Waits until a filter has been built, and every Drover goes by it.
void wait_until_denying(Fleet& fleet) {
  static int absent = 1'000'000;
  until("the filter is built", [&] { return fleet.metric("bloom_builds_total") > 0; });
  for (const auto& drover : fleet.drovers) {
    const auto before = drover.metric("bloom_denials_total");
    until("the filter denies an id", [&] {
      drover.call("GET", item(++absent));
      return drover.metric("bloom_denials_total") > before;
    });
  }
}

/// Answers `/batch?ids=1,2` with the even ids.
std::optional<Origin::Response> even_rows(const std::string& path) {
  if (!path.starts_with("/batch?ids=")) return std::nullopt;
  std::istringstream ids(path.substr(path.find('=') + 1));
  std::vector<std::string> rows;
  for (std::string id; std::getline(ids, id, ',');) {
    if (std::stoi(id) % 2 == 0) rows.push_back(R"({"id":)" + id + "}");
  }
  return Origin::Response{200, fmt::format("[{}]", fmt::join(rows, ","))};
}

Finished warm(Fleet& fleet, const Setup& setup, Flags options = {}) {
  const Drover idle;
  idle.configure(fleet.yaml(idle, setup));
  options.insert(options.begin(), {drover_binary(), "warm", "--config", idle.config_file()});
  return run(options);
}

const Setup kWarm{.route = {{"warm", "{path: /ids}"}}};

}  // namespace

TEST_CASE("one Drover builds the Bloom filter, and all of them keep absent ids from the source") {
  Fleet fleet{0, bloom()};
  stock(fleet.origin, 1000);
  auto listing = fleet.origin.hold("/ids");
  for (int i = 0; i < 3; ++i) fleet.add();
  listing.wait_until_asked();
  CHECK(fleet[0].call("GET", "item:1") == "row");
  listing.release();
  wait_until_denying(fleet);
  CHECK(fleet.origin.calls("/ids") == 1);

  const auto loads = fleet.origin.calls();
  const auto keys = fleet.redis().call("DBSIZE").integer();
  CHECK(count_of(fleet[1].client().call(on_items("MGET", 5000, 9000)), kNil) == 4000);
  CHECK(fleet.origin.calls() - loads <= 60);
  CHECK(fleet.redis().call("DBSIZE").integer() - keys <= 60);
  CHECK(count_of(fleet[2].client().call(on_items("MGET", 0, 1000)), "row") == 1000);
}

TEST_CASE("the Bloom filter never denies a row that was announced through a Drover") {
  Fleet fleet{0, bloom()};
  stock(fleet.origin, 100);
  fleet.add();
  wait_until_denying(fleet);
  auto& redis = fleet.redis();
  auto reader = fleet[0].client();
  for (int read = 0; read < 20; ++read) reader.call("GET", "item:new");
  fleet.origin.set("/items/new", "new");
  const auto rebuild = fleet.origin.hold("/ids");
  SECTION("by DEL") { fleet[0].call("DEL", "item:new"); }
  SECTION("by SET, and then evicted") {
    fleet[0].call("SET", "item:new", "new");
    redis.call("DEL", "item:new");
  }
  SECTION("through a Drover that has only just started") { fleet.add().call("DEL", "item:new"); }
  SECTION("while Redis is full") {
    redis.call("CONFIG", "SET", "maxmemory", 1);
    CHECK(fleet[0].call("DEL", "item:new") == 0);
    redis.call("CONFIG", "SET", "maxmemory", 0);
  }
  SECTION("after the filter was lost") {
    redis.call("FLUSHALL");
    fleet[0].call("DEL", "item:new");
    CHECK(count_of(reader.call(on_items("MGET", 0, 100)), "row") == 100);
  }
  CHECK(reader.call("GET", "item:new") == "new");
  fleet.origin.fail(503);
}

TEST_CASE("a row announced during a rebuild is in the new filter") {
  Fleet fleet{0, bloom(", rebuild: 1s")};
  stock(fleet.origin, 100);
  fleet.add();
  fleet.add();
  wait_until_denying(fleet);
  auto outdated = fleet.origin.hold("/ids");
  outdated.wait_until_asked();
  const auto builds = fleet.metric("bloom_builds_total");
  for (int id = 100; id < 120; ++id) fleet[id % 2].call("DEL", item(id));
  stock(fleet.origin, 120);
  auto next = fleet.origin.hold("/ids");
  outdated.release();
  until("the rebuild ends", [&] { return fleet.metric("bloom_builds_total") > builds; });
  wait_until_denying(fleet);
  CHECK(count_of(fleet[1].client().call(on_items("MGET", 0, 120)), "row") == 120);
}

TEST_CASE("a filter that is evicted in part denies nothing wrongly, and is built again") {
  Fleet fleet{0, bloom()};
  stock(fleet.origin, 200);
  fleet.add();
  wait_until_denying(fleet);
  const auto own_keys = fleet.redis().call("KEYS", "drover:*").items;
  auto evictor = fleet.redis().client();
  for (std::size_t i = 0; i < own_keys.size(); i += 2) evictor.call("DEL", own_keys[i].text);
  CHECK(count_of(fleet[0].client().call(on_items("MGET", 0, 200)), "row") == 200);
  int absent = 1000;
  until("misses lead to a rebuild", [&] {
    fleet[0].client().call(on_items("MGET", absent, absent + 10));
    absent += 10;
    return fleet.origin.calls("/ids") > 1;
  });
}

TEST_CASE("a build that fails half way is never used") {
  Fleet fleet{0, bloom()};
  stock(fleet.origin, 100);
  fleet.origin.set("/ids", "[0, 1, 2, 3,");
  fleet.add();
  until("the build fails", [&] { return fleet.metric("bloom_build_failures_total") > 0; });
  CHECK(count_of(fleet[0].client().call(on_items("MGET", 0, 100)), "row") == 100);
  CHECK(fleet.metric("bloom_builds_total") == 0);
}

TEST_CASE("misses that wait together go as batches, and each key keeps its own outcome") {
  Fleet fleet{1,
              {.route = {{"key", "'item:{id:int}'"}, {"batch", "{path: '/batch?ids={id}', id: id, max_size: 50}"}},
               .source = {{"max_concurrency", "1"}}}};
  fleet.origin.handle(even_rows);
  for (int id = 0; id < 200; id += 2) fleet.origin.set(path(id), fmt::format(R"({{"id":{}}})", id));
  auto held = fleet.origin.hold_all();
  auto lone = fleet[0].async("GET", "item:199");
  held.wait_until_asked();
  auto first = fleet[0].client();
  auto second = fleet[0].client();
  first.send(on_items("MGET", 0, 60));
  for (int id = 60; id < 100; ++id) second.send("GET", item(id));
  fleet[0].wait_for_metric("source_queued", 100);
  fleet[0].call("DEL", "item:2");
  held.release();

  const auto rows = first.read();
  for (int id = 0; id < 100; ++id) {
    CHECK((id < 60 ? rows[id] : second.read()).show() == (id % 2 == 0 ? fmt::format(R"({{"id":{}}})", id) : "nil"));
  }
  fleet[0].wait_for_metric("flights", 0);
  CHECK(fleet.origin.calls() == 3);
  CHECK(fleet.redis().client().call(on_items("EXISTS", 0, 100)) == 49);
}

TEST_CASE("warm fills what is missing with spread TTLs, and can be run again") {
  Fleet fleet{0};
  stock(fleet.origin, 300);
  fleet.redis().call("SET", "item:7", "own");
  fleet.origin.set("/items/8", "oops", 500);
  CHECK(warm(fleet, kWarm).status == 1);
  CHECK(count_of(fleet.redis().client().call(on_items("MGET", 0, 300)), "row") == 298);
  CHECK(fleet.redis().call("GET", "item:7") == "own");
  CHECK(fleet.origin.calls("/items/7") == 0);
  std::set<std::int64_t> ttls;
  for (int id = 100; id < 200; ++id) ttls.insert(fleet.redis().call("TTL", item(id)).integer());
  CHECK(ttls.size() > 20);

  fleet.origin.set("/items/8", "row");
  until("warm succeeds", [&] { return warm(fleet, kWarm).status == 0; });
  CHECK(fleet.redis().call("GET", "item:8") == "row");
  CHECK(fleet.origin.calls("/items/9") == 1);
}

TEST_CASE("warm keeps to its rate") {
  Fleet fleet{0};
  stock(fleet.origin, 60);
  const auto start = Clock::now();
  CHECK(warm(fleet, kWarm, {"--rate", "100"}).status == 0);
  CHECK((Clock::now() - start) / 1ms >= 450);
  CHECK(fleet.redis().client().call(on_items("EXISTS", 0, 60)) == 60);
}

TEST_CASE("warm is fenced like any other load") {
  Fleet fleet;
  stock(fleet.origin, 3);
  auto held = fleet.origin.hold("/items/1", "old");
  const std::jthread warming([&] { warm(fleet, kWarm); });
  held.wait_until_asked();
  fleet.origin.set("/items/1", "new");
  fleet[0].call("DEL", "item:1");
  held.release();
  wait_for_value(fleet.redis(), "item:2", "row");
  CHECK(fleet[0].call("GET", "item:1") == "new");
}

TEST_CASE("PostgreSQL is read through, warmed in batches, and heard when it invalidates") {
  const Postgres database;
  database.sql("CREATE TABLE items AS SELECT id, 'old' AS name FROM generate_series(0, 999) AS id");
  Fleet fleet{2,
              {.route = {{"key", "'item:{id:int}'"},
                         {"path", ""},
                         {"query", "'SELECT id, name FROM items WHERE id = {id}'"},
                         {"batch", "{query: 'SELECT id, name FROM items WHERE id IN ({id})', id: id}"},
                         {"warm", "{query: SELECT id FROM items}"},
                         {"not_found_ttl", "10m"}},
               .source = {{"url", database.url()}, {"invalidate", "changes"}}}};
  const std::string listeners = " FROM pg_stat_activity WHERE query ILIKE 'LISTEN%'";
  const auto wait_for_listeners = [&] {
    until("both listen", [&] { return database.sql("SELECT count(*)" + listeners).starts_with("2"); });
  };
  CHECK(warm(fleet, {}).status == 0);
  CHECK(fleet.redis().client().call(on_items("EXISTS", 0, 1000)) == 1000);
  CHECK(fleet[0].call("MGET", "item:1", "item:1000").show() == R"([{"id":1,"name":"old"}, nil])");

  wait_for_listeners();
  database.sql(
      "UPDATE items SET name = 'new'; INSERT INTO items VALUES (1000, 'new');"
      "NOTIFY changes, 'item:1'; NOTIFY changes, 'item:1000'");
  wait_for_value(fleet[0], "item:1", R"({"id":1,"name":"new"})");
  wait_for_value(fleet[1], "item:1000", R"({"id":1000,"name":"new"})");

  database.sql("SELECT pg_terminate_backend(pid, 10000)" + listeners);
  wait_for_listeners();
  CHECK(fleet.metric("source_invalidation_gaps_total") == 2);
  database.sql("NOTIFY changes, 'item:2'");
  wait_for_value(fleet[0], "item:2", R"({"id":2,"name":"new"})");
}

}  // namespace drover::test
