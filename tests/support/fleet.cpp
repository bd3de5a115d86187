#include "support/fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <exception>
#include <iostream>
#include <set>

namespace drover::test {
namespace {

/// A YAML map of the layers, of which the first to have a key wins.
std::string merged(std::initializer_list<Settings> layers, const std::string& separator) {
  Settings all;
  for (const auto& layer : layers) all.insert(layer.begin(), layer.end());
  std::vector<std::string> entries;
  for (const auto& [key, value] : all) {
    if (!value.empty()) entries.push_back(fmt::format("{}: {}", key, value));
  }
  return fmt::to_string(fmt::join(entries, separator));
}

}  // namespace

Fleet::Fleet(std::size_t count, Setup setup, const Flags& redis_flags) : setup_(std::move(setup)) {
  if (!setup_.top.contains("redis")) setup_.top["redis"] = redis_.emplace(redis_flags).url();
  while (drovers.size() < count) add();
}

Fleet::~Fleet() noexcept(false) {
  for (auto& drover : drovers) {
    if (std::uncaught_exceptions() == 0) {
      drover.stop();
    } else {
      std::cerr << "The log of Drover on port " << drover.port() << ":\n" << read_file(drover.folder().path() / "log");
    }
  }
}

Drover& Fleet::add(const Setup& changes) {
  auto& drover = drovers.emplace_back();
  drover.configure(yaml(drover, changes));
  drover.start();
  return drover;
}

std::string Fleet::yaml(const Drover& drover, const Setup& changes) const {
  const Settings route{{"key", "'item:{id}'"}, {"source", "web"}, {"path", "'/items/{id}'"}, {"ttl", "10m"}};
  const Settings source{{"url", origin.url()}, {"timeout", "30s"}};
  const Settings top{
      {"listen", fmt::format("127.0.0.1:{}", drover.port())},
      {"admin", fmt::format("127.0.0.1:{}", drover.admin_port())},
      {"lock", "{ttl: 1m}"},
      {"sources", "\n  web:\n    " + merged({changes.source, setup_.source, source}, "\n    ")},
      {"routes", "\n  - " + merged({changes.route, setup_.route, route}, "\n    ")},
  };
  return merged({changes.top, setup_.top, top}, "\n") + "\n";
}

std::vector<Client> Fleet::herd(std::size_t callers, const std::string& key) {
  std::vector<Client> clients;
  for (std::size_t i = 0; clients.size() < callers && i < callers * drovers.size(); ++i) {
    if (auto& drover = drovers[i % drovers.size()]; drover.running()) clients.push_back(drover.client());
  }
  for (auto& client : clients) client.send("GET", key);
  return clients;
}

double Fleet::metric(const std::string& name, const std::string& label) {
  double sum = 0;
  for (auto& drover : drovers) sum += drover.running() ? drover.metric(name, label) : 0;
  return sum;
}

void Fleet::wait_for_waiters(double count) {
  until(fmt::format("{} reads wait", count), [&] { return metric("waiters") == count; });
}

std::string answers(std::vector<Client>& clients) {
  std::set<std::string> different;
  for (auto& client : clients) different.insert(client.read().show());
  return fmt::to_string(fmt::join(different, " | "));
}

}  // namespace drover::test
