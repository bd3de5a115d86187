// The program behind scripts/run: a stampede with and without Drover, which then goes on serving.
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <iostream>
#include <thread>

#include "load/crowd.h"
#include "load/machine.h"
#include "load/sqlite.h"
#include "report/units.h"
#include "support/drover.h"
#include "support/redis.h"

namespace drover::bench {
namespace {

constexpr std::size_t kCallers = 1000;
constexpr std::size_t kPool = 8;
constexpr std::uint16_t kUsualPort = 6379;

constexpr const char* kQuery =
    "SELECT id, name, price_cents, (SELECT sum(quantity) FROM sales WHERE product_id = id) AS sold "
    "FROM products WHERE id = {id}";

constexpr const char* kConfig = R"(listen: 127.0.0.1:{port}
admin: 127.0.0.1:{admin}
redis: {redis}
sources:
  shop:
    url: sqlite:{shop}
routes:
  - key: product:{{id:int}}
    source: shop
    query: {query}
    ttl: 10m
)";

/// What an application does without Drover: the same query, and the same JSON.
Lookup connect(const std::string& file) {
  return [shop = Sqlite(file)](const std::string& key) {
    const auto row = boost::replace_first_copy(std::string(kQuery), "{id}", key.substr(key.find(':') + 1));
    return shop.sql("SELECT json_object('id', id, 'name', name, 'price_cents', price_cents, 'sold', sold) FROM (" +
                    row + ")");
  };
}

class Demo {
 public:
  Demo() {
    Sqlite(shop_).sql(test::read_file(DROVER_SOURCE_DIR "/tests/bench/demo/shop.sql"));
    try {
      serve_on(kUsualPort);
    } catch (const std::runtime_error&) {
      // The port is taken. Any other cause shows again here.
      serve_on(drover_.port());
    }
  }

  void show_stampede() {
    std::cout << fmt::format("\n{} callers ask for {} at the same moment, and Redis does not have it.\n\n",
                             as_count(static_cast<double>(callers_)), kKey);
    if (callers_ < kCallers) std::cout << "(With a higher limit on open files, there would be 1,000.)\n\n";
    std::cout << fmt::format(kLine, "", "SQLite queries", "Last answer") << std::flush;
    rush("Without Drover", redis_.port(), OnMiss::query);
    rush("With Drover", port_, OnMiss::fail);
  }

  void keep_serving() {
    std::cout << fmt::format(R"(
Drover is serving on 127.0.0.1:{0}{1}. The shop has the products 1 to 100. In another terminal, try:

  redis-cli -p {0} GET product:7

Its configuration is {2}, and its metrics are at http://127.0.0.1:{3}/metrics.
Ctrl-C stops it and removes everything.
)",
                             port_, port_ == kUsualPort ? "" : fmt::format(", since port {} is taken", kUsualPort),
                             drover_.config_file().string(), drover_.admin_port())
              << std::flush;
    while (!interrupted() && drover_.running()) std::this_thread::sleep_for(100ms);
    if (!interrupted()) throw std::runtime_error("Drover has stopped:\n" + drover_.log());
  }

 private:
  static constexpr const char* kKey = "product:42";
  static constexpr const char* kLine = "  {:<16}{:>16}{:>14}\n";

  void serve_on(std::uint16_t port) {
    port_ = port;
    drover_.configure(fmt::format(kConfig, fmt::arg("port", port), fmt::arg("admin", drover_.admin_port()),
                                  fmt::arg("redis", redis_.url()), fmt::arg("shop", shop_), fmt::arg("query", kQuery)));
    drover_.start();
  }

  void rush(const char* name, std::uint16_t port, OnMiss on_miss) {
    redis_.call("DEL", kKey);
    Callers callers{.servers = {{port}},
                    .count = callers_,
                    .pages = callers_,
                    .keys = [](std::size_t) { return std::vector<std::string>{kKey}; },
                    .expected = [value = connect(shop_)(kKey)](const std::string&) { return value; },
                    .on_miss = on_miss};
    while (callers.pool.size() < kPool) callers.pool.push_back(connect(shop_));
    const double before = drover_.metric("source_requests_total");
    const auto [timings, own_queries] = Crowd(callers).rush();
    const double queries = static_cast<double>(own_queries) + drover_.metric("source_requests_total") - before;
    std::cout << fmt::format(kLine, name, as_count(queries), as_time(timings.elapsed())) << std::flush;
  }

  std::size_t callers_ = connections_allowed(kCallers);  // first, so that the servers inherit the raised limit
  test::TempDir folder_;
  std::string shop_ = folder_.path() / "shop.db";
  test::Redis redis_;
  test::Drover drover_;
  std::uint16_t port_ = 0;
};

}  // namespace
}  // namespace drover::bench

int main() {
  using namespace drover::bench;
  catch_interrupts();
  try {
    Demo demo;
    demo.show_stampede();
    demo.keep_serving();
  } catch (const std::exception& failure) {
    if (interrupted()) return 0;
    std::cerr << "demo: " << failure.what() << "\n";
    return 1;
  }
}
