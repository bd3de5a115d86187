#include "support/drover.h"

#include <fmt/core.h>

#include <csignal>
#include <sstream>

#include "support/redis.h"

namespace drover::test {

std::string drover_binary() { return setting("DROVER", DROVER_BINARY); }

void Drover::configure(const std::string& yaml) const {
  std::filesystem::rename(folder_.write("next.yaml", yaml), config_file());
}

void Drover::start() {
  killed_ = false;
  process_.emplace(Flags{drover_binary(), "--config", config_file()}, folder_.path() / "log");
  process_->wait_until_listening(admin_port_);
  until("Drover is ready", [&] { return admin("/ready").status == 200; });
}

void Drover::wait_for_log(const std::string& text) const {
  until("Drover logs " + text, [&] { return log().find(text) != std::string::npos; });
}

void Drover::stop() {
  if (!process_ || killed_) return;
  if (running()) {
    wait_until_idle();
    process_->signal(SIGTERM);
  }
  expect_clean_exit();
}

void Drover::expect_clean_exit() {
  until("Drover exits", [&] { return !running(); });
  const auto output = log();
  if (process_->wait() != 0 || output.find("Sanitizer") != std::string::npos) {
    throw std::runtime_error(fmt::format("Drover exited with {}:\n{}", process_->wait(), output));
  }
}

void Drover::kill() {
  if (!running()) return;
  killed_ = true;
  process_->kill();
}

Origin::Response Drover::admin(const std::string& path) const {
  Client connection(admin_port_);
  connection.write("GET " + path + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
  const auto response = connection.read_to_end();
  const auto gap = response.find("\r\n\r\n");
  if (gap == std::string::npos) throw Closed("no response to " + path);
  return {std::stoi(response.substr(response.find(' '), 4)), response.substr(gap + 4)};
}

double Drover::metric(const std::string& name, const std::string& label) const {
  std::istringstream lines(admin("/metrics").body);
  std::optional<double> sum;
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of("{ ")) == "drover_" + name && line.find(label) != std::string::npos) {
      sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
    }
  }
  if (!sum) throw std::runtime_error(fmt::format("no metric drover_{} {}", name, label));
  return *sum;
}

void Drover::wait_for_metric(const std::string& name, double value, const std::string& label) const {
  double seen = 0;
  try {
    until(fmt::format("drover_{} {} is {}", name, label, value), [&] { return (seen = metric(name, label)) == value; });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; it was {}. Drover's log:\n{}", error.what(), seen, log()));
  }
}

void Drover::wait_until_idle() const {
  for (const auto* gauge : {"clients", "private_clients", "flights", "waiters"}) wait_for_metric(gauge, 0);
  if (admin("/metrics").body.find("source=") == std::string::npos) return;
  for (const auto* gauge : {"source_running", "source_queued"}) wait_for_metric(gauge, 0);
}

double Drover::memory_mib(const std::string& field) const {
  const auto status = read_file(fmt::format("/proc/{}/status", process_->pid()));
  return std::stod(status.substr(status.find(field + ":") + field.size() + 1)) / 1024;
}

std::size_t Drover::descriptors() const {
  const std::filesystem::directory_iterator entries(fmt::format("/proc/{}/fd", process_->pid()));
  return static_cast<std::size_t>(std::distance(entries, {}));
}

}  // namespace drover::test
