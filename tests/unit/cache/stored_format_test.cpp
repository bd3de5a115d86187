// Stored format 1. Drovers of different versions share one Redis, so no literal here may change.

#include <fmt/format.h>

#include "cache/bloom.h"
#include "cache/gate.h"
#include "routing/gate_name.h"
#include "support/catch.h"
#include "support/fleet.h"

namespace drover::test {
namespace {

using namespace std::string_literals;
using Catch::Matchers::Matches;

const std::string kGate = "drover:gate:{item:1}";
const std::string kFilledOld = "filled c00dbbc9dadfbe1e232e93a729dd4752fade0abf";  // the SHA-1 of `old`
const std::string kFilledRow = "filled e8cdc05b346aa0d4a91a2bf6d7c6a0941a6555a7";
constexpr int kHour = 3'600'000;

// item:1, item:395 and item:588 share this block. With three probes in 64 bits, the first has bits 11, 15 and 42,
// the second 61 and 64, and the third 25, 51 and 69.
const std::string kFilter = "drover:bloom:0cf647a8d83d233c";
const std::string kBlock = kFilter + ":{155}";
const std::string kUpkeep = kFilter + ":upkeep";
const std::string kRecipe = "6b1579dfbf2941e3";  // the source `web` and the listing `/ids`
const std::string kWithFirst = "\x03\x11\x00\x00\x00\x20\x00\x00\x00"s;
const std::string kWithSecondToo = "\x03\x11\x00\x00\x00\x20\x00\x04\x80"s;
const std::string kBuiltFromFirst = "\x02\x10\x00\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00"s;  // at 25%

/// One Drover, whose origin has `row` for item:1.
struct Shop : Fleet {
  explicit Shop(Settings route = {}) : Fleet(1, {.route = std::move(route)}) { origin.set("/items/1", "row"); }

  void write_gate(const std::string& text) { redis().call("SET", kGate, text, "PX", kHour); }
  std::string gate() { return redis().call("GET", kGate).show(); }
  Reply get() { return drovers[0].call("GET", "item:1"); }
  Client begin_get() { return drovers[0].async("GET", "item:1"); }
  void check_gate(const std::string& pattern) {
    CHECK_THAT(gate(), Matches(pattern));
    CHECK(redis().call("PTTL", kGate).integer() > 0);
  }
  /// Shows each command that Redis runs, for records too brief to be read.
  Client monitor() {
    auto client = redis().client();
    client.call("MONITOR");
    return client;
  }
};

std::string next_gate_written(Client& monitor) {
  const std::string before = fmt::format(R"("SET" "{}" ")", kGate);
  std::string line;
  while (line.find(before) == std::string::npos) line = monitor.read().text;
  line.erase(0, line.find(before) + before.size());
  return line.substr(0, line.find('"'));
}

TEST_CASE("format 1: gate names") {
  CHECK(gate_name("drover:", "item:1") == kGate);
  CHECK(gate_name("app/", "a{b") == "app/gate:{a{b}");
  CHECK(gate_name("drover:", "cart:{7}:lines") == "drover:gate:{7}cart:{7}:lines");
  CHECK(gate_name("drover:", "a}b") == "drover:gate:{20658}a}b");
  CHECK(gate_name("drover:", "a{}b") == "drover:gate:{3991}a{}b");
}

TEST_CASE("format 1: each part of a record ends when the TTL reaches its slack") {
  const auto parsed = [](const std::string& text, Millis ttl) {
    const auto record = GateRecord::parse(text, ttl);
    const auto hold = fmt::format("{} {} {}", record.hold, record.token, record.hold_life.count());
    return (record.hold.empty() ? "" : hold) + "|" + record.note;
  };
  CHECK(parsed("written", 1s) == "|written");
  CHECK(parsed("unwritten", 1s) == "|unwritten");
  CHECK(parsed(kFilledOld, 1s) == "|" + kFilledOld);
  CHECK(parsed("filled " + std::string(40, '1'), 1s) == "|filled " + std::string(40, '1'));
  CHECK(parsed("absent - 0 5000 ", 4s) == "absent - 4000|");
  CHECK(parsed("lease host/7/ab 0 1000 written", 1001ms) == "lease host/7/ab 1001|written");
  CHECK(parsed("lease host/7/ab 0 1000 written", 1000ms) == "lease host/7/ab 1000|");
  CHECK(parsed("retry 2 500 0 " + kFilledOld, 501ms) == "retry 2 1|" + kFilledOld);
  CHECK(parsed("retry 2 500 0 " + kFilledOld, 500ms) == "|" + kFilledOld);
  CHECK(parsed("", -2ms) == "|");
}

TEST_CASE("format 1: the records of a load are honoured") {
  Shop shop{{{"near_cache", "off"}, {"wait", "30s"}}};
  shop.write_gate("absent - 0 3600000 ");
  CHECK(shop.get().nil());
  shop.write_gate("failed - 0 3600000 ");
  CHECK(shop.get().error("ERR drover: the load failed"));

  shop.write_gate("lease elsewhere/7/ab 0 3600000 ");
  auto waiter = shop.begin_get();
  until("the waiter has looked twice",
        [&, before = shop.redis().calls("pttl")] { return shop.redis().calls("pttl") >= before + 2; });
  shop.write_gate("gone - 0 3600000 ");
  CHECK(waiter.read().nil());
  CHECK(shop.origin.calls() == 0);

  for (const auto* no_obstacle :
       {"gone - 0 3600000 ", "lease elsewhere/7/ab 3600000 3600000 ", "absent - 3600000 0 "}) {
    shop.redis().call("DEL", "item:1");
    shop.write_gate(no_obstacle);
    CHECK(shop.get() == "row");
  }
  CHECK(shop.origin.calls() == 3);
}

TEST_CASE("format 1: a value loaded under `written` lives no longer than that note") {
  Shop shop{{{"ttl", "10h"}}};
  shop.write_gate("written");
  CHECK(shop.get() == "row");
  CHECK(shop.redis().call("GET", "item:1") == "row");
  CHECK(shop.redis().call("PTTL", "item:1").integer() <= kHour);
  shop.check_gate("settling e8cdc05b346aa0d4a91a2bf6d7c6a0941a6555a7 0 1000 written");
}

TEST_CASE("format 1: a settling value goes with its window, even if its TTL was extended") {
  Shop shop;
  shop[0].call("DEL", "item:1");
  CHECK(shop[0].call("GETEX", "item:1", "EX", 600) == "row");
  shop.origin.set("/items/1", "committed");
  until("the committed row shows", [&] { return shop.get() == "committed"; });
}

TEST_CASE("format 1: the records that a load and a write leave") {
  Shop shop{{{"settle", "1h"}, {"not_found_ttl", "2h"}}};
  auto monitor = shop.monitor();
  shop.origin.set("/items/1", "", 400);
  CHECK(shop.get().error());
  CHECK_THAT(next_gate_written(monitor), Matches(R"(lease [^ /]+/\d+/\w+ 0 60000 )"));
  CHECK(next_gate_written(monitor) == "failed - 0 250 ");

  shop.origin.erase("/items/1");
  shop.redis().call("DEL", kGate);
  CHECK(shop.get().nil());
  shop.check_gate("absent - 0 7200000 ");
  shop[0].call("DEL", "item:1");
  shop.check_gate("written");

  auto held = shop.origin.hold("/items/1");
  auto reader = shop.begin_get();
  held.wait_until_asked();
  shop.check_gate(R"(lease \S+ \d{7} 0 written)");
  held.release();
  CHECK(reader.read().nil());
  shop.check_gate("absent - 0 0 written");
}

TEST_CASE("format 1: `gone` is what a route that remembers no absence leaves") {
  Shop shop{{{"not_found_ttl", "0s"}}};
  auto monitor = shop.monitor();
  shop.origin.erase("/items/1");
  CHECK(shop.get().nil());
  CHECK(next_gate_written(monitor).starts_with("lease "));
  CHECK(next_gate_written(monitor) == "gone - 0 250 ");
}

TEST_CASE("format 1: the records of a refresh") {
  Shop shop{{{"stale", "2h"}}};
  shop.redis().call("SET", "item:1", "old", "PX", kHour);
  SECTION("a value with its digest in the gate is refreshed") {
    shop.write_gate(kFilledOld);
    CHECK(shop.get() == "old");
    until("the value is refreshed", [&] { return shop.redis().call("GET", "item:1") == "row"; });
    shop.check_gate(kFilledRow);
  }
  SECTION("failures are counted in the token") {
    shop.write_gate("retry 2 3600000 0 " + kFilledOld);
    auto monitor = shop.monitor();
    shop.origin.set("/items/1", "", 400);
    CHECK(shop.get() == "old");
    CHECK_THAT(next_gate_written(monitor), Matches(R"(lease \S+ \d+ 0 )" + kFilledOld));
    CHECK_THAT(next_gate_written(monitor), Matches(R"(retry 3 \d+ 0 )" + kFilledOld));
  }
  SECTION("a retry that is not due, or another value's digest, starts none") {
    shop.write_gate(GENERATE("retry 2 0 0 " + kFilledOld, std::string(kFilledRow)));
    auto monitor = shop.monitor();
    CHECK(shop.get() == "old");
    while (monitor.read().text.find(R"("refresh")") == std::string::npos) {
    }
    shop[0].wait_until_idle();
    CHECK(shop.origin.calls() == 0);
  }
}

TEST_CASE("format 1: the records of a caller's claim") {
  Shop shop{{{"source", "caller"}, {"path", ""}, {"ttl", ""}, {"wait", "1h"}}};
  CHECK(shop.get().nil());
  shop.check_gate(R"(claim [^ /]+/\d+/\w+ 60000 0 unwritten)");

  shop.write_gate("claim elsewhere/7/ab 3600000 0 unwritten");
  CHECK(shop.get().nil());
  shop.check_gate("claim elsewhere/7/ab 3600000 0 unwritten");

  shop.write_gate("claim elsewhere/7/ab 60000 0 unwritten");
  auto waiter = shop.begin_get();
  shop.wait_for_waiters(1);
  shop.redis().call("SET", "item:1", "mine");
  CHECK(waiter.read() == "mine");
}

TEST_CASE("format 1: an id's block, numbers and bits") {
  CHECK(bloom::Spot::of("item:1").block == 155);
  CHECK(bloom::Spot::of("item:1").numbers() == std::array{2525584899U, 1156916382U});
  bloom::Builder builder;
  builder.add("item:1");
  CHECK(builder.take_block(155, 0.25) == kBuiltFromFirst);
}

TEST_CASE("format 1: a Bloom filter that another Drover keeps is read and added to") {
  Fleet fleet{0, {.route = {{"bloom", "{path: /ids}"}}}};
  const auto* state = GENERATE("resting 0", "building ab");
  fleet.redis().call("SET", kFilter, state, "PX", kHour);
  fleet.redis().call("SET", kBlock, kWithFirst);
  fleet.redis().call("RPUSH", kBlock + ":journal", "ab");
  for (const auto* id : {"1", "395", "588", "2"}) fleet.origin.set("/items/"s + id, id);
  fleet.redis().call("SET", kUpkeep, kRecipe, "PX", kHour);
  auto client = fleet.add().client();
  until("this Drover keeps it too", [&] { return fleet.redis().call("PTTL", kUpkeep).integer() <= 15'000; });
  CHECK(client.call("MGET", "item:1", "item:395", "item:588", "item:2").show() == "[1, nil, nil, 2]");

  client.call("DEL", "item:395");
  CHECK(fleet.redis().call("GET", kBlock) == kWithSecondToo);
  CHECK(fleet.redis().call("LRANGE", kBlock + ":journal", 0, -1).show() == "[ab, 3602707704 3667064508]");
  CHECK(client.call("MGET", "item:395", "item:588").show() == "[395, nil]");
  CHECK(fleet.redis().call("GET", kFilter) == state);
  CHECK(fleet.origin.calls("/ids") == 0);
}

TEST_CASE("format 1: a Bloom filter that nobody kept, or from another listing, is dropped") {
  Fleet fleet{0, {.route = {{"bloom", "{path: /ids}"}}}};
  fleet.redis().call("SET", kFilter, "resting 0", "PX", kHour);
  fleet.redis().call("SET", kBlock, kWithFirst);
  if (GENERATE(false, true)) fleet.redis().call("SET", kUpkeep, "0123456789abcdef", "PX", kHour);
  fleet.origin.set("/ids", "395\n");
  fleet.origin.set("/items/395", "row");
  auto client = fleet.add().client();
  until("this Drover keeps it", [&] { return fleet.redis().call("GET", kUpkeep) == kRecipe; });
  CHECK(client.call("GET", "item:395") == "row");
  until("it is built anew", [&] { return fleet.origin.calls("/ids") == 1; });
}

TEST_CASE("format 1: the keys that a build of a Bloom filter writes") {
  Fleet fleet{0, {.route = {{"bloom", "{path: /ids, error_rate: 25%, rebuild: 1h}"}, {"settle", "0s"}}}};
  auto listing = fleet.origin.hold("/ids", "1\n");
  fleet.add();
  listing.wait_until_asked();
  const auto token = fleet.redis().call("LINDEX", kBlock + ":journal", 0).text;
  CHECK(fleet.redis().call("GET", kFilter) == "building " + token);
  listing.release();
  until("the build ends", [&] { return fleet.redis().call("GET", kFilter).text.starts_with("resting"); });
  CHECK_THAT(fleet.redis().call("GET", kFilter).text, Matches(R"(resting \d+)"));
  CHECK(fleet.redis().call("GET", kBlock) == kBuiltFromFirst);
  CHECK(fleet.redis().call("EXISTS", kFilter + ":{0}", kFilter + ":{255}") == 2);
  CHECK(fleet.redis().call("GET", kUpkeep) == kRecipe);
  CHECK(fleet.redis().call("DBSIZE") == 258);
}

}  // namespace
}  // namespace drover::test
