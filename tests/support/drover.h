#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/client.h"
#include "support/origin.h"
#include "support/process.h"

namespace drover::test {

/// The program under test: the environment variable `DROVER`, or else the one built beside the tests.
std::string drover_binary();

/// A `drover` process with its own folder, and ports for `listen` and `admin`.
class Drover {
 public:
  std::uint16_t port() const { return port_; }
  std::uint16_t admin_port() const { return admin_port_; }
  const TempDir& folder() const { return folder_; }
  std::filesystem::path config_file() const { return folder_.path() / "drover.yaml"; }
  /// Replaces the configuration file in one step.
  void configure(const std::string& yaml) const;

  /// Starts it, or starts it again, and waits until it is ready.
  void start();
  Process& process() { return *process_; }
  bool running() { return process_ && process_->running(); }
  std::string log() const { return process_->output(); }
  void wait_for_log(const std::string& text) const;
  /// Throws unless the gauges of work return to zero, and SIGTERM then ends it cleanly.
  void stop();
  /// Throws unless it exits with 0, and with no report from a sanitizer.
  void expect_clean_exit();
  void kill();

  Client client() const { return Client(port_); }
  /// One command on a new connection.
  Reply call(const std::convertible_to<Word> auto&... words) const { return client().call(words...); }
  /// A new connection that has sent the command, and not yet read its reply.
  Client async(const std::convertible_to<Word> auto&... words) const {
    auto sender = client();
    sender.send(words...);
    return sender;
  }

  Origin::Response admin(const std::string& path) const;
  /// The sum of the samples called `drover_NAME` whose labels have `label` in them. Throws if there are none.
  double metric(const std::string& name, const std::string& label = "") const;
  void wait_for_metric(const std::string& name, double value, const std::string& label = "") const;
  /// Waits until it has no client, flight, waiter or load.
  void wait_until_idle() const;
  /// A field of `/proc/PID/status`, such as `VmRSS`.
  double memory_mib(const std::string& field) const;
  std::size_t descriptors() const;

 private:
  TempDir folder_;
  std::uint16_t port_ = free_port();
  std::uint16_t admin_port_ = free_port();
  std::optional<Process> process_;
  bool killed_ = false;
};

}  // namespace drover::test
