#include "stage/stage.h"

#include <stdexcept>

#include "load/machine.h"

namespace drover::bench {
namespace {

constexpr const char* kTwemproxyConfig = R"(bench:
  listen: 127.0.0.1:{}
  redis: true
  servers:
   - 127.0.0.1:{}:1
)";

constexpr const char* kHaproxyConfig = R"(global
  nbthread 1
  maxconn 400
listen bench
  mode tcp
  timeout connect 10s
  timeout client 10m
  timeout server 10m
  bind 127.0.0.1:{}
  server redis 127.0.0.1:{}
)";

test::Setup usual_setup(std::uint16_t redis_port) {
  return {.route = {{"key", fmt::format("'{}{{id:int}}'", kRouted)}},
          .top = {{"redis", test::redis_url(redis_port)}, {"lock", ""}}};
}

}  // namespace

Stage::Stage(std::optional<OtherProxy> other, test::Flags redis_flags)
    : other_(std::move(other)),
      port_(other_ ? other_->redis_port : own_redis_.emplace(std::move(redis_flags)).port()),
      pid_(std::stoi(field(redis().call("INFO", "server").text, "process_id"))),
      fleet_(0, usual_setup(port_)) {
  if (redis().call("DBSIZE") != 0) throw std::runtime_error(fmt::format("the Redis on port {} is not empty", port_));
}

Stage::~Stage() noexcept(false) {
  if (other_ && test::listens(port_)) clear();
}

void Stage::clear() const {
  redis().call("EVAL", "for _, key in ipairs(redis.call('KEYS', 'bench:*')) do redis.call('DEL', key) end", 0);
}

Contender Stage::start(const std::string& name, std::uint16_t port, const std::vector<std::string>& command) {
  auto& process = peers_.emplace_back(command, folder_.path() / (name + ".log"));
  process.wait_until_listening(port);
  return {name, {port}, process.pid(), {pid_}};
}

std::vector<Contender> Stage::peers() {
  const auto haproxy_port = test::free_port();
  const auto twemproxy_port = test::free_port();
  const auto haproxy = folder_.write("haproxy.cfg", fmt::format(kHaproxyConfig, haproxy_port, port_));
  const auto twemproxy = folder_.write("twemproxy.yml", fmt::format(kTwemproxyConfig, twemproxy_port, port_));
  const auto statistics_port = std::to_string(test::free_port());
  std::vector<Contender> all{
      direct(),
      start("HAProxy", haproxy_port, {"haproxy", "-db", "-f", haproxy}),
      start(kTwemproxy, twemproxy_port, {"nutcracker", "-c", twemproxy, "-a", "127.0.0.1", "-s", statistics_port}),
  };
  if (other_) all.push_back({other_->name, other_->endpoint, other_->pid, {pid_}});
  return all;
}

Contender Stage::drover(const std::string& name, const test::Setup& changes) {
  auto& drover = fleet_.add(changes);
  return {name, {drover.port()}, drover.process().pid(), {pid_}, &drover};
}

}  // namespace drover::bench
