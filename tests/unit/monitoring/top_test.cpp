#include <algorithm>

#include "cli/top_screen.h"
#include "cli/top_target.h"
#include "support/catch.h"

namespace drover::cli {
namespace {

using activity::Report;

Report earlier() {
  return {
      .version = "1.2.3",
      .uptime = 100,
      .commands = 1'000,
      .routes = {{.name = "idle:{id}", .redis_hits = 9}, {.name = "item:{id}", .near_hits = 500, .load_times = {7}}},
      .sources = {{.name = "shop", .requests = 7}}};
}

/// Two seconds on.
Report later() {
  auto report = earlier();
  report.uptime += 2;
  report.commands += 50'000;
  report.clients = 12;
  report.resident_bytes = 14 * kMiB;
  report.routes[1] = {.name = "item:{id}", .near_hits = 2'000, .redis_hits = 400, .misses = 100, .loads = 10};
  report.routes[1].load_times = {7, 0, 0, 0, 0, 0, 0, 10};  // the ten are between 50 and 100 ms
  report.routes[1].wait_times.back() = 100;
  report.sources[0] = {.name = "shop", .running = 1, .connections = 3, .requests = 17};
  report.keys = {{"session:42", "", 1'600}, {"item:1", "item:{id}", 320}};
  report.loads = {{"item:7", "item:{id}", "found", 0.093, 12}};
  return report;
}

std::string text(const std::vector<Line>& lines) {
  std::string result = "\n";
  for (const auto& line : lines) result += line.text + "\n";
  return result;
}

Config listening_on(std::vector<ListenerConfig> listeners) {
  return {.listen = std::move(listeners), .redis = {.credentials = {"drover", Secret{"pw"}}}};
}

}  // namespace

TEST_CASE("a frame shows what happened between two reports") {
  CHECK(text(render_top("localhost:7000", earlier(), later(), {80, 24})) == R"(
drover 1.2.3 at localhost:7000, up 102s
25.0k commands/s, 12 clients, 0 waiting, near cache 0.0MiB, memory 14.0MiB

ROUTE      READ/s    HIT   NEAR  LOAD/s  FAIL/s  LOAD50  LOAD99  WAIT99
item:{id}    1000  95.0%  75.0%     5.0       0    75ms   100ms    >10s
idle:{id}       0      -      -       0       0       -       -       -

SOURCE  REQ/s  RUNNING  QUEUED  CONNS  BREAKER
shop      5.0        1       0      3   closed

HOTTEST KEYS  ROUTE       USE/s
session:42    (unrouted)   1600
item:1        item:{id}     320

SLOWEST LOADS  ROUTE      OUTCOME   TOOK    AGO
item:7         item:{id}  found     93ms    12s
)");
}

TEST_CASE("a frame fits any terminal, and holds only printable ASCII") {
  auto report = later();
  report.version = report.routes[0].name = report.sources[0].name = "\x1b]0;title\a\n\x9b";
  report.keys.resize(50, {std::string(300, '\x1b'), "\r", 1e9});
  report.loads.resize(20, {"\t", std::string(300, 'r'), "\b", 1e4, 1e4});
  for (const std::size_t columns : {0, 1, 2, 13, 40, 79, 80, 500}) {
    for (const std::size_t lines : {0, 1, 4, 5, 11, 24, 200}) {
      const auto frame = render_top("\x1b", earlier(), report, {columns, lines});
      CHECK(frame.size() <= lines);
      CHECK(std::ranges::all_of(frame, [&](const Line& line) {
        return line.text.size() <= columns &&
               std::ranges::all_of(line.text, [](char c) { return c >= ' ' && c <= '~'; });
      }));
    }
  }
}

TEST_CASE("a long key keeps both of its ends, and its figures") {
  auto report = later();
  report.keys = {{"start:" + std::string(100, 'x') + ":end", "", 48}};
  const auto frame = text(render_top("", earlier(), report, {40, 24}));
  CHECK(frame.find("\nstart:xxxx~xxxxxx:end  (unrouted)     48\n") != std::string::npos);
}

TEST_CASE("trouble comes first, and stands out") {
  auto report = later();
  report.config_valid = false;
  report.routes[0].failed_loads = 1;
  const auto frame = render_top("", earlier(), report, {80, 6});
  CHECK(frame.at(2).style == Line::Style::alarm);
  CHECK(frame.at(5).text.starts_with("idle:{id}"));
  CHECK(frame.at(5).style == Line::Style::alarm);
}

TEST_CASE("the first frame, and counts that began again, show no nonsense") {
  CHECK(render_top("", later(), later(), {80, 24}).at(1).text.starts_with("- commands/s"));
  auto report = later();
  report.routes = {{.name = "item:{id}", .near_hits = 40}};
  CHECK(render_top("", earlier(), report, {80, 24}).at(4).text.starts_with("item:{id}      20   100%"));
}

TEST_CASE("top prefers a plain listener, reaches a wildcard by loopback, and has Drover's credentials") {
  const auto target = top_target(listening_on({{{"0.0.0.0", 7000}, TlsConfig{}}, {{"0.0.0.0", 7001}}}));
  CHECK(target == RedisServer{{"127.0.0.1", 7001}, {"drover", Secret{"pw"}}});
}

TEST_CASE("top verifies a TLS listener that is not on loopback, and shows a certificate where one is needed") {
  const TlsConfig mutual{.ca_file = "ca", .cert_file = "cert", .key_file = "key"};
  CHECK(top_target(listening_on({{{"drover.example", 7000}, mutual}})).tls ==
        TlsConfig{.cert_file = "cert", .key_file = "key"});
  CHECK(top_target(listening_on({{{"::", 7000}, TlsConfig{.cert_file = "cert"}}})).tls == TlsConfig{.verify = false});
}

}  // namespace drover::cli
