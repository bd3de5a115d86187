#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <deque>
#include <thread>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/config_file.h"
#include "cli/top_screen.h"
#include "cli/top_target.h"
#include "cli/top_terminal.h"
#include "config/address.h"
#include "redis/console.h"
#include "redis/errors.h"
#include "telemetry/log.h"
#include "telemetry/report.h"

namespace drover::cli {
namespace {

constexpr auto kInterval = 1s;
constexpr std::size_t kIntervalsAveraged = 5;
constexpr ScreenSize kPage{160, 10'000};

/// The console's errors are worded for a Redis, and this server is a Drover.
Failed no_report(std::string_view server, std::string reason) {
  if (reason.starts_with("NOAUTH")) reason = "it needs a password: use --config, or set REDISCLI_AUTH";
  boost::replace_first(reason, errors::kUnavailable, "cannot connect");
  return {fmt::format("no report from {}: {}", server, printable(reason, 500))};
}

/// The last few reports of one server.
class Feed {
 public:
  Feed(Console& console, std::string server) : console_(console), server_(std::move(server)) {}

  Status update() {
    const auto reply = console_.call({"DROVER", "TOP"});
    if (reply.failed()) return no_report(server_, reply.text);
    auto report = activity::parse_report(reply.text);
    if (!report) return report.failure();
    // The console reconnects, perhaps to a server that has restarted and counts from zero.
    if (!reports_.empty() && report->uptime < reports_.back().uptime) reports_.clear();
    reports_.push_back(std::move(*report));
    if (reports_.size() > kIntervalsAveraged + 1) reports_.pop_front();
    return Done{};
  }

  std::vector<Line> frame(ScreenSize size) const {
    return render_top(server_, reports_.front(), reports_.back(), size);
  }

 private:
  Console& console_;
  std::string server_;
  std::deque<activity::Report> reports_;
};

Status print_once(Feed& feed) {
  std::this_thread::sleep_for(kInterval);
  if (auto status = feed.update(); !status) return status;
  for (const auto& line : feed.frame(kPage)) fmt::print("{}\n", line.text);
  return Done{};
}

Status watch(Feed& feed) {
  const Terminal terminal;
  for (auto next = Clock::now() + kInterval;;) {
    terminal.draw(feed.frame(terminal.size()));
    const auto event = terminal.wait(next);
    if (event == Terminal::Event::quit) return Done{};
    if (event == Terminal::Event::redraw) continue;
    if (auto status = feed.update(); !status) return status;
    next = Clock::now() + kInterval;
  }
}

Result<RedisServer> find_server(const TopOptions& options) {
  if (options.config_file) {
    const auto config = read_config(*options.config_file);
    if (!config) return Failed{"the config is not valid; --url works without it"};
    return top_target(*config);
  }
  auto server = parse_redis_url(options.url.value_or("redis://localhost"));
  if (!server) return Failed{"--url " + server.failure().reason};
  // As for redis-cli: a password on the command line would show in `ps`.
  const char* password = std::getenv("REDISCLI_AUTH");
  if (password != nullptr && server->credentials.password.empty()) server->credentials.password = Secret{password};
  return server;
}

Status show(const TopOptions& options) {
  const auto server = find_server(options);
  if (!server) return server.failure();
  const auto console = Console::open(*server);
  if (!console) return no_report(server->address.text(), console.failure().reason);
  Feed feed{**console, server->address.text()};
  if (auto status = feed.update(); !status) return status;
  return options.once || !Terminal::available() ? print_once(feed) : watch(feed);
}

}  // namespace

int top(const TopOptions& options) {
  // The connection's own warnings would repeat the error, or land on the screen.
  log::configure({.level = log::Level::error});
  const auto status = show(options);
  if (!status) fmt::print(stderr, "drover top: {}\n", status.failure().reason);
  return status ? 0 : 1;
}

}  // namespace drover::cli
