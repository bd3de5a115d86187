#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/json/parse.hpp>
#include <set>
#include <sstream>
#include <thread>

#include "admin/admin_server.h"
#include "net/loop.h"
#include "support/catch.h"
#include "support/process.h"
#include "telemetry/metrics.h"

namespace drover {
namespace {

std::string project_file(const std::string& path) { return test::read_file(DROVER_SOURCE_DIR "/" + path); }

std::set<std::string> metric_names() {
  std::set<std::string> names;
  std::istringstream words{render_metrics()};
  for (std::string word; words >> word;) {
    if (word == "TYPE" && words >> word) names.insert(word);
  }
  return names;
}

/// Every expression of the dashboard, with Grafana's variables filled in.
std::vector<std::string> dashboard_queries() {
  std::vector<std::string> queries;
  const auto dashboard = boost::json::parse(project_file("docker/monitoring/dashboard.json"));
  for (const auto& panel : dashboard.at("panels").as_array()) {
    if (panel.at("type") == "row") continue;
    for (const auto& target : panel.at("targets").as_array()) {
      auto& query = queries.emplace_back(target.at("expr").as_string());
      boost::replace_all(query, "$job", "shop");
      boost::replace_all(query, "$__rate_interval", "10m");
    }
  }
  return queries;
}

/// Serves this process's metrics, with one more read and load at each turn.
void serve_under_traffic(const std::stop_token& stop, boost::asio::io_context& context) {
  const auto route = route_metrics("item:{id}");
  const auto source = source_metrics("shop");
  while (!stop.stop_requested()) {
    route->redis_hits.add();
    route->load_seconds.observe(20ms);
    route->wait_seconds.observe(30ms);
    context.run_for(20ms);
  }
}

class Prometheus {
 public:
  explicit Prometheus(std::uint16_t target)
      : process_({"prometheus", "--config.file=" + configure(target), "--web.listen-address=" + address_,
                  "--storage.tsdb.path=" + (folder_.path() / "data").string()},
                 folder_.path() / "log") {}

  /// Whether the query gives at least one series, and only numbers.
  bool plots(const std::string& query) const {
    const auto answer = test::run({"promtool", "query", "instant", "http://" + address_, query});
    return answer.status == 0 && answer.output.find("=>") != std::string::npos &&
           answer.output.find("NaN") == std::string::npos;
  }

 private:
  std::string configure(std::uint16_t target) const {
    return folder_.write("prometheus.yaml", fmt::format(R"(
scrape_configs:
  - job_name: shop
    scrape_interval: 1s
    static_configs: [targets: ["127.0.0.1:{}"]]
)",
                                                        target));
  }

  test::TempDir folder_;
  std::string address_ = fmt::format("127.0.0.1:{}", test::free_port());
  test::Process process_;
};

}  // namespace

TEST_CASE("promtool finds nothing wrong with the metrics") {
  const auto route = route_metrics("caf\u00e9:\"\\\n{id}");
  const auto source = source_metrics("shop");
  const test::TempDir folder;
  const auto checked =
      test::run({"sh", "-c", "promtool check metrics <\"$0\"", folder.write("page", render_metrics()).string()});
  CHECK(checked.output.empty());
  CHECK(checked.status == 0);
}

TEST_CASE("the alerts use only metrics that exist") {
  const auto alerts = project_file("docker/monitoring/alerts.yaml");
  const auto names = metric_names();
  REQUIRE(alerts.find("drover_") != std::string::npos);
  for (auto at = alerts.find("drover_"); at != std::string::npos; at = alerts.find("drover_", at + 1)) {
    const auto name = alerts.substr(at, alerts.find_first_of("{[ ", at) - at);
    INFO(name);
    CHECK(names.contains(name));
  }
}

TEST_CASE("the manual lists every metric") {
  const auto manual = project_file("docs/operations.md");
  for (const auto& name : metric_names()) {
    INFO(name);
    CHECK(manual.find("`" + name + "`") != std::string::npos);
  }
}

TEST_CASE("every query of the dashboard plots something on a real Prometheus") {
  Loop loop;
  const auto port = test::free_port();
  const auto admin = AdminServer::open(loop, {"127.0.0.1", port}, [] { return true; }, [] { return true; });
  REQUIRE(admin);
  const std::jthread server{serve_under_traffic, std::ref(loop.io())};
  const Prometheus prometheus{port};
  test::until(
      "Prometheus has seen traffic", [&] { return prometheus.plots("rate(drover_hits_total[10m]) > 0"); }, 120s);

  const auto queries = dashboard_queries();
  REQUIRE_FALSE(queries.empty());
  for (const auto& query : queries) {
    INFO(query);
    CHECK(prometheus.plots(query));
  }
  CHECK_FALSE(prometheus.plots("drover_no_such_metric"));
}

}  // namespace drover
