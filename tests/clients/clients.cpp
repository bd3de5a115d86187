#include "scenarios/scenario.h"

namespace drover::test {
namespace {

// Debian's Python packages belong to its own interpreter, which need not be the first on PATH.
constexpr const char* kPython = "/usr/bin/python3";

Flags script(const std::string& interpreter, const std::string& name, const Drover& drover,
             const std::string& mode = "") {
  return {"timeout", "60", interpreter, DROVER_SOURCE_DIR "/tests/clients/" + name, std::to_string(drover.port()),
          mode};
}

/// What a client's tour of reads, transactions, scripts, queues and pub/sub prints.
std::string tour(const std::string& interpreter, const std::string& name) {
  Fleet fleet;
  fleet.origin.set("/items/1", "row");
  const auto [status, output] = run(script(interpreter, name, fleet[0]));
  CHECK(status == 0);
  return output;
}

Setup caller_route(const std::string& entries) {
  return {.top = {{"routes", "[{source: caller, wait: 30s, " + entries + "}]"}}};
}

const std::string kJsonTour = "[\"row\",null]\n[1,2]\n5\n\"job\"\n\"hello\"\n";

}  // namespace

TEST_CASE("redis-py works") { CHECK(tour(kPython, "redis_py.py") == "row None\n[1, 2]\n5\nTrue\nhello\njob\n"); }
TEST_CASE("redis-rb works") { CHECK(tour("ruby", "redis_rb.rb") == "[\"row\", nil]\n[1, 2]\n[5]\nhello\njob\n"); }
TEST_CASE("phpredis works") { CHECK(tour("php", "phpredis.php") == "[\"row\",false]\n[1,2]\n[5]\n\"job\"\n"); }
TEST_CASE("ioredis works") { CHECK(tour("node", "ioredis.js") == kJsonTour); }
TEST_CASE("node-redis works") { CHECK(tour("node", "node_redis.js") == kJsonTour); }

TEST_CASE("redis-py's cluster client stays on Drover") {
  const Cluster cluster;
  Fleet fleet{1, {.top = {{"redis", cluster.yaml()}}}};
  fleet.origin.set("/items/1", "row");
  CHECK(run(script(kPython, "redis_py.py", fleet[0], "cluster")).output == "row None\n1 True\n100\n");
}

TEST_CASE("Django's get_or_set computes once for several processes") {
  Fleet fleet{2, caller_route("key: ':1:product:{id}', db: 1")};
  const TempDir logs;
  std::deque<Process> workers;
  for (std::size_t i = 0; i < 4; ++i) {
    workers.emplace_back(script(kPython, "django_cache.py", fleet[i % 2]), logs.path() / std::to_string(i));
  }
  fleet.wait_for_waiters(3);
  auto redis = fleet.redis().client();
  redis.pipeline({{"SELECT", 1}, {"RPUSH", "go", "now"}});
  for (auto& worker : workers) {
    CHECK(worker.wait() == 0);
    CHECK(worker.output() == "{'price': 42}\n");
  }
  CHECK(redis.call("GET", "computed") == "1");
}

TEST_CASE("ioredis computes once for many requests on one connection") {
  Fleet fleet{1, caller_route("key: 'item:{id}'")};
  CHECK(run(script("node", "ioredis.js", fleet[0], "caller")).output == "[1,\"computed\"]\n");
  CHECK(fleet.metric("wait_timeouts_total") == 0);
}

}  // namespace drover::test
