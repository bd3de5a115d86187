#include <fmt/format.h>

#include "database.h"
#include "sources/sql/sql_driver.h"
#include "support/link.h"

namespace drover::test {
namespace {

constexpr const char* kItem = "SELECT id, name FROM items WHERE id = {id}";
constexpr const char* kItems = "SELECT id, name FROM items WHERE id IN ({id})";
constexpr const char* kOne = R"({"id":1,"name":"one"})";
constexpr const char* kTwo = R"({"id":2,"name":"o'b\"é"})";
constexpr const char* kEndless = "2000000000";

Database any_database() {
  const Kind kind = GENERATE(Kind::sqlite, Kind::postgres, Kind::mysql);
  return Database(kind);
}

Database any_server() {
  const Kind kind = GENERATE(Kind::postgres, Kind::mysql);
  return Database(kind);
}

std::string load_one(const SourceConfig& config) {
  Harness source(config);
  return source.load(source.route("item:{id:int}", kItem), "1");
}

TEST_CASE("SQL: each format gives the same bytes alone and in a batch") {
  Harness source(any_database().config());
  const auto both_ways = [&](const Route& route, Format format, const Strings& ids) {
    route->format = format;
    const auto before = source.metrics->requests.value();
    Strings together = source.load_all(route, ids);
    CHECK(source.metrics->requests.value() == before + 1);
    for (std::size_t i = 0; i < ids.size(); ++i) CHECK(source.load(route, ids[i]) == together[i]);
    return together;
  };
  CHECK(both_ways(source.route("i:{id:int}", kItem, kItems), Format::json, {"1", "2", "3", "4"}) ==
        Strings{kOne, kTwo, R"({"id":3,"name":null})", kNil});
  CHECK(both_ways(source.route("i:{id:int}", "SELECT name FROM items WHERE id = {id}", kItems), Format::value,
                  {"2", "3", "4"}) == Strings{"o'b\"é", kNil, kNil});

  const auto tags = source.route("t:{id:int}", "SELECT * FROM tags WHERE id = {id} ORDER BY tag",
                                 "SELECT * FROM tags WHERE id IN ({id}) ORDER BY tag");
  CHECK(both_ways(tags, Format::json_array, {"1", "2", "3"}) ==
        Strings{R"([{"id":1,"tag":"a"},{"id":1,"tag":"c"}])", R"([{"id":2,"tag":"b"}])", kNil});
  const Strings single = both_ways(tags, Format::json, {"1", "2"});
  CHECK(fails(single[0], "more than one row"));
  CHECK(single[1] == R"({"id":2,"tag":"b"})");
}

TEST_CASE("SQL: a capture is bound, wherever and however often it is used") {
  Harness source(any_database().config());
  const auto named = source.route("n:{name}", "SELECT id, name FROM items WHERE name = {name} OR name = {name}");
  CHECK(source.load_all(named, {"o'b\"é", "x' OR '1'='1", "one\\", std::string("one\0x", 5)}) ==
        Strings{kTwo, kNil, kNil, kNil});

  std::string outcome;
  source.source->load(source.route("k:{a:int}:{b}", "SELECT id, name FROM items WHERE name = {b} AND id + 0 = {a}"),
                      {"1", "one"}, Source::Priority::waiting, [&](const Outcome& given) { outcome = shown(given); });
  source.loop.until("it ends", [&] { return !outcome.empty(); });
  CHECK(outcome == kOne);
}

TEST_CASE("SQL: a key that no row can have is not found, and harms no other") {
  Harness source(any_database().config());
  const auto route = source.route("i:{id:any}", kItem, kItems);
  Strings bad{"12abc", "abc", "é", "\xff\xfe", std::string("1\0x", 3), "99999999999999999999999", "1'"};
  for (int i = 0; i < 20; ++i) bad.push_back(fmt::format("{}", 5'000'000'000 + i));
  for (const auto& id : bad) CHECK(source.load(route, id) == kNil);

  Strings expected(bad.size(), kNil);
  bad.insert(bad.end(), {"1", "12"});
  expected.insert(expected.end(), {kOne, R"({"id":12,"name":"twelve"})"});
  CHECK(source.load_all(route, bad) == expected);
}

TEST_CASE("SQL: a row is found under every spelling that the database takes for its id") {
  const Database database = any_database();
  const char* type = database.kind() == Kind::postgres ? "uuid"
                     : database.kind() == Kind::mysql  ? "VARCHAR(40)"
                                                       : "TEXT COLLATE NOCASE";
  const std::string lower = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
  const std::string upper = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11";
  database.sql(fmt::format("CREATE TABLE users (id {}); INSERT INTO users VALUES ('{}')", type, lower));
  Harness source(database.config());
  const auto route =
      source.route("u:{id}", "SELECT id FROM users WHERE id = {id}", "SELECT id FROM users WHERE id IN ({id})");
  route->format = Format::value;
  CHECK(source.load_all(route, {upper, "b" + lower.substr(1), "no-uuid"}) == Strings{lower, kNil, kNil});
  CHECK(source.load_all(route, {upper, lower}) == Strings{lower, lower});
}

TEST_CASE("SQL: a wrong query fails with its cause, and the next one works") {
  Harness source(any_database().config());
  CHECK(fails(source.load(source.route("k:{id}", "SELECT * FROM nowhere"), "1"), "nowhere"));
  CHECK(fails(source.load(source.route("k:{id}", "DELETE FROM items WHERE id = -1"), "1"), "no columns"));
  const auto route = source.route("item:{id:int}", kItem);
  CHECK(source.load(route, "1") == kOne);
  route->format = Format::value;
  CHECK(fails(source.load(route, "1"), "one column"));
}

TEST_CASE("SQL: a changed table shows in the next load") {
  const Database database = any_database();
  database.sql("CREATE TABLE moving (a INTEGER); INSERT INTO moving VALUES (1)");
  Harness source(database.config());
  const auto route = source.route("k:{id}", "SELECT * FROM moving");
  CHECK(source.load(route, "1") == R"({"a":1})");
  database.sql("ALTER TABLE moving RENAME COLUMN a TO b; UPDATE moving SET b = 2");
  for (int i = 0; i < 2; ++i) CHECK(source.load(route, "1") == R"({"b":2})");
  database.sql("ALTER TABLE moving ADD COLUMN c INTEGER");
  CHECK(source.load(route, "1") == R"({"b":2,"c":null})");
}

TEST_CASE("SQL: a huge result is refused without being read") {
  const Database database = any_database();
  auto config = database.config();
  config.max_value_size = 10'000;
  Harness source(config);
  const auto endless = source.route("k:{id}", database.series(kEndless));
  CHECK(fails(source.load(endless, "1"), "more than one row"));
  endless->format = Format::json_array;
  CHECK(fails(source.load(endless, "1"), "max_value_size"));
  const std::string wide = database.kind() == Kind::sqlite ? "zeroblob(40000000)" : "repeat('x', 40000000)";
  CHECK(fails(json_of(source, wide), "max_value_size"));
  CHECK(json_of(source, "1") == "1");
}

TEST_CASE("SQL: a timeout cancels the query at the source") {
  const Database database = any_database();
  auto config = database.config();
  config.timeout = 300ms;
  Harness source(config);
  const std::string slow = "SELECT sum(n) AS overlong FROM (" + database.series("200000000000") + ") AS many";
  CHECK(fails(source.load(source.route("k:{id}", slow), "1"), "timed out"));
  source.loop.until("the slot is free", [&] { return source.metrics->running.value() == 0; });
  if (database.kind() != Kind::sqlite) until("it stops", [&] { return database.running("overlong") == 0; });
}

TEST_CASE("SQL: closing a source cancels its queries") {
  const Database database = any_server();
  Harness source(database.config());
  const auto route =
      source.route("k:{id}", database.kind() == Kind::mysql ? "SELECT sleep(99)" : "SELECT pg_sleep(99)");
  source.source->load(route, {"1"}, Source::Priority::waiting, [](const Outcome&) { FAIL("called back"); });
  source.loop.until("it runs", [&] { return database.running("sleep(99)") == 1; });
  source.source.reset();
  source.loop.until("it stops", [&] { return database.running("sleep(99)") == 0; });
}

TEST_CASE("SQL: connections open on demand, within max_concurrency, and close when idle") {
  auto config = any_database().config();
  config.max_concurrency = 3;
  Harness source(config);
  const auto route = source.route("item:{id:int}", kItem);
  const auto driver = sources::make_sql_driver(config, 20ms);
  for (int i = 0; i < 2; ++i) {
    CHECK(shown(std::get<Outcome>(fetch(*driver, route, "1"))) == kOne);
    until("it closes", [&] { return source.metrics->connections.value() == 0; });
  }
  CHECK(source.load_all(route, Strings(300, "1")) == Strings(300, kOne));
  CHECK(source.metrics->connections.value() == 3);
}

TEST_CASE("SQL: a connection that died while idle costs no load") {
  const Database database = any_server();
  Link link(database.port());
  Harness source(database.config(link.port()));
  const bool mysql = database.kind() == Kind::mysql;
  const std::string id = json_of(source, mysql ? "connection_id()" : "pg_backend_pid()");
  database.sql(mysql ? "KILL " + id : "SELECT pg_terminate_backend(" + id + ", 15000)");
  CHECK(json_of(source, "1") == "1");
  link.cut();
  CHECK(json_of(source, "1") == "1");
}

TEST_CASE("SQL: a server that stops answering keeps no slot") {
  const Database database = any_server();
  Link link(database.port());
  auto config = database.config(link.port());
  config.timeout = 300ms;
  config.tls = TlsConfig{.verify = false};
  Harness source(config);
  source.loop.until("it connects", [&] { return json_of(source, "1") == "1"; });
  link.hold_from("");
  for (const char* stage : {"a query", "connecting"}) {
    CAPTURE(stage);
    CHECK(fails(json_of(source, "1"), "timed out"));
    source.loop.until("the slot is free", [&] { return source.metrics->running.value() == 0; });
  }
  link.release();
  source.loop.until("it recovers", [&] { return json_of(source, "1") == "1"; });
}

TEST_CASE("SQL: a connection that comes too late for its load serves the next") {
  const Database database = any_server();
  Link link(database.port());
  link.hold_replies();
  auto config = database.config(link.port());
  config.timeout = 300ms;
  Harness source(config);
  CHECK(fails(json_of(source, "1"), "timed out"));
  link.release();
  source.loop.until("the slot is free", [&] { return source.metrics->running.value() == 0; });
  CHECK(source.metrics->connections.value() == 1);
}

TEST_CASE("SQL: a TLS handshake that stalls keeps no slot") {
  const Database database = any_server();
  Link link(database.port());
  link.hold_from("\x16\x03\x01");
  auto config = database.config(link.port());
  config.timeout = 300ms;
  config.tls = TlsConfig{.verify = false};
  Harness source(config);
  CHECK(fails(json_of(source, "1"), "timed out"));
  source.loop.until("the slot is free", [&] { return source.metrics->running.value() == 0; });
}

TEST_CASE("SQL: a listing streams, and fails if it is wrong or cut") {
  const Database database = any_database();
  const Harness source(database.config());
  const Strings ids = source.list(database.series("10000"));
  REQUIRE(ids.size() == 10'000);
  CHECK(ids.back() == "10000");
  CHECK(source.list("SELECT name FROM items WHERE id IN (1, 3)") == Strings{"one"});
  CHECK(source.list("SELECT id FROM items WHERE id < 0").empty());
  CHECK(fails(source.list("SELECT id, name FROM items").at(0), "one column"));
  CHECK(source.next(*source.stream(database.series(kEndless)))->front() == "1");
  if (database.kind() == Kind::sqlite) return;

  Link link(database.port());
  const Harness distant(database.config(link.port()));
  const auto stream = distant.stream(database.series(kEndless));
  auto page = distant.next(*stream);
  link.cut();
  while (page && !page->empty()) page = distant.next(*stream);
  CHECK_FALSE(page);
}

TEST_CASE("SQL: a probe prepares every query of a route") {
  const Database database = any_database();
  const Harness source(database.config());
  const auto route = source.route("item:{id:int}", kItem, kItems);
  route->warm = template_of(database.kind(), database.series(kEndless));
  CHECK(source.probe({route}) == "ok");
  CHECK(fails(source.probe({route, source.route("bad:{id}", "SELECT nope FROM items")}), "route bad:{id}: "));
  route->bloom = BloomConfig{template_of(database.kind(), "SELECT * FROM items")};
  CHECK(fails(source.probe({route}), "one column"));
  route->batch->id = "sku";
  CHECK(fails(source.probe({route}), "no column named sku"));
}

TEST_CASE("SQL: `password` replaces the url's, and no error shows either") {
  const Database database = any_server();
  auto config = database.config();
  config.password = Secret("wrong-one");
  const std::string refused = load_one(config);
  CHECK(fails(refused, "shop"));
  CHECK(refused.find("wrong-one") == std::string::npos);
  CHECK(refused.find(kDatabasePassword) == std::string::npos);
  CHECK(fails(load_one(database.config(free_port())), "connect"));
}

TEST_CASE("SQL: with tls, the certificate and its name are verified") {
  auto config = any_server().config();
  config.tls = TlsConfig{};
  CHECK(fails(load_one(config), "certificate"));
  config.tls->ca_file = database_certificates().ca_file();
  CHECK(load_one(config) == kOne);
  std::string url = config.url.reveal();
  config.url = Secret(url.replace(url.find("127.0.0.1"), 9, "localhost"));
  CHECK(fails(load_one(config), "certificate"));
  config.tls = TlsConfig{.verify = false};
  CHECK(load_one(config) == kOne);
}

TEST_CASE("SQL: a load is described with its parameters") {
  const auto route = route_of(Kind::postgres, "k:{a:int}:{b}", "SELECT 1 WHERE b = {b} AND a IN ({a}, -{a})\n");
  CHECK(describe_load(source_at(Kind::postgres, ""), *route, {"7", "x\n"}) ==
        "SELECT 1 WHERE b = $1 AND a IN ($2, -$2)  -- with 'x\\x0a', 7");
}

}  // namespace
}  // namespace drover::test
