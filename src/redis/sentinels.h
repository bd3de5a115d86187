#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "redis/connection.h"

namespace drover {

/// Follows what every Sentinel says of one master, and believes the one with the newest configuration.
/// It lives as long as its loop runs.
class Sentinels {
 public:
  Sentinels(Loop& loop, const SentinelConfig& config, std::function<void()> on_change);
  ~Sentinels();

  /// Takes new credentials and certificates for the same nodes.
  void configure(const SentinelConfig& config);
  /// Asks them all again, soon.
  void ask_again();
  /// Waits for a first answer, or for all to fail.
  Task<Result<Address>> master();

 private:
  struct Watch;

  Task<> follow(Watch& watch);
  Task<Status> poll(Watch& watch);
  const Watch* best() const;

  Loop& loop_;
  std::string name_;
  std::vector<std::unique_ptr<Watch>> watches_;
  std::function<void()> on_change_;
  Signal heard_{loop_};
};

}  // namespace drover
