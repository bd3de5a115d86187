#include "scenarios/scenario.h"
#include "support/certificates.h"
#include "support/workload.h"

namespace drover::test {

TEST_CASE("the master is found through any Sentinel that answers, with the Sentinels' own password") {
  Sentinel sentinel("watchword");
  const auto nodes = "['" + redis_url(free_port()) + "', '" + sentinel.url() + "']";
  Fleet fleet{1, {.top = {{"redis", "{sentinel: {master: main, nodes: " + nodes + "}}"}}}};
  fleet.origin.set("/items/1", "row");
  CHECK(fleet[0].call("GET", "item:1") == "row");
  wait_for_value(sentinel.master(), "item:1", "row");
  sentinel.watcher.kill();
  CHECK(fleet[0].call("INCR", "n") == 1);
}

TEST_CASE("a Sentinel is reached over TLS, though its master is not") {
  const Certificates own;
  const Redis master;
  const auto port = free_port();
  const Redis watcher({"--sentinel"}, tls_config(port, own));
  watcher.call("SENTINEL", "MONITOR", "main", "127.0.0.1", master.port(), 1);
  const auto nodes = "['rediss://" + loopback(port) + "'], tls: {ca_file: " + own.ca_file() + "}";
  Fleet fleet{1, {.top = {{"redis", "{sentinel: {master: main, nodes: " + nodes + "}}"}}}};
  CHECK(fleet[0].call("SET", "k", "v") == "OK");
  CHECK(master.call("GET", "k") == "v");
}

TEST_CASE("a server that a Sentinel names wrongly is not taken for the master") {
  Sentinel sentinel("", 1min);
  const Redis elsewhere;
  sentinel.master().follow(elsewhere);
  Fleet fleet{1, {.top = {{"redis", sentinel.yaml()}}}};
  CHECK(fleet[0].call("GET", "plain") == kDroverError);
  sentinel.master().call("REPLICAOF", "NO", "ONE");
  wait_until_served(fleet[0]);
}

TEST_CASE("a demoted master is left at once, with its hot values and its blocked clients") {
  Sentinel sentinel("", 1min);
  Fleet fleet{1, {.top = {{"redis", sentinel.yaml()}, {"near_cache", "{max_age: 10m}"}}}};
  const auto& old = sentinel.master();
  auto reader = fleet[0].client();
  reader.call("SET", "item:1", "old");
  heat(fleet[0], reader, "item:1");
  auto worker = fleet[0].async("BLPOP", "jobs", 0);
  wait_for_info(old, "blocked_clients", 1);
  old.call("ACL", "SETUSER", "default", "-replicaof", "-slaveof");  // so it goes on believing that it is the master
  sentinel.fail_over();
  sentinel.master().call("SET", "item:1", "new");
  until("Drover reads from the new master", [&] { return reader.call("GET", "item:1") == "new"; });
  CHECK(old.info("role") == "master");
  CHECK(worker.readable(20s));
  CHECK(reader.call("INCR", "n") == 1);
  CHECK(sentinel.master().call("GET", "n") == "1");
}

TEST_CASE("under load, service moves from a frozen master to its replica") {
  Sentinel sentinel;
  auto redis = sentinel.yaml();
  redis.insert(1, "timeout: 1m, ");  // only the Sentinel's word can free the clients
  Fleet fleet{2, {.top = {{"redis", redis}, {"threads", "2"}, {"lock", "{ttl: 500ms}"}}}};
  Workload workload(fleet);
  workload.wait_for_progress();
  const auto& frozen = sentinel.master();
  frozen.freeze();
  until("the replica is promoted", [&] { return &sentinel.master() != &frozen; });
  workload.wait_for_progress();
  const auto healed = Clock::now();
  frozen.thaw();
  workload.wait_for_progress();
  CHECK(broken_promises(workload.finish({&sentinel.master()}), outage_until(healed)) == kAllKept);
}

TEST_CASE("with Redlock, a load holds a majority of the masters, renews them and frees them") {
  std::array<Redis, 3> masters;
  const auto urls = "['" + masters[0].url() + "', '" + masters[1].url() + "', '" + masters[2].url() + "']";
  Fleet fleet{2, {.top = {{"lock", "{ttl: 1500ms, redlock: " + urls + "}"}}}};
  SECTION("with one dead") { masters[0].kill(); }
  SECTION("with one frozen") { masters[0].freeze(); }
  auto held = fleet.origin.hold("/items/1", "row");
  auto callers = fleet.herd(20, "item:1");
  held.wait_until_asked();
  const auto lock = masters[1].call("RANDOMKEY").text;
  CHECK(masters[2].call("PTTL", lock).integer() > 0);

  // The data master loses the lease, as in a failover. The majority keeps a second load from starting.
  fleet.redis().client().pipeline({{"FLUSHALL"}, {"SET", "clock", "ticking", "PX", 1700}});
  wait_for_value(fleet.redis(), "clock", "nil");
  CHECK(fleet.origin.calls() == 1);
  held.release();
  CHECK(answers(callers) == "row");
  until("the locks are freed", [&] { return masters[1].call("DBSIZE") == 0 && masters[2].call("DBSIZE") == 0; });
}

TEST_CASE("with Redlock, nothing loads without a majority, and the gate is still the fence") {
  std::array<Redis, 3> masters;
  const auto urls = "['" + masters[0].url() + "', '" + masters[1].url() + "', '" + masters[2].url() + "']";
  Fleet fleet{1, {.top = {{"lock", "{ttl: 1m, redlock: " + urls + "}"}}}};
  auto held = fleet.origin.hold("/items/1", "old");
  auto early = fleet[0].async("GET", "item:1");
  held.wait_until_asked();
  fleet.origin.set("/items/1", "new");
  fleet[0].call("DEL", "item:1");
  held.release();
  CHECK(fleet[0].call("GET", "item:1") == "new");

  masters[0].kill();
  masters[1].kill();
  CHECK(fleet.add({.route = {{"wait", "500ms"}}}).call("GET", "item:2") == kDroverError);
  CHECK(fleet.origin.calls("/items/2") == 0);
  until("the minority's lock is freed", [&] { return masters[2].call("DBSIZE") == 0; });
}

}  // namespace drover::test
