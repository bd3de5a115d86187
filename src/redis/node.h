#pragma once

#include <string>

#include "base/time.h"
#include "config/config.h"

namespace drover {

/// One Redis server, and how connecting to it has gone lately. All of a loop's links to it share one back-off.
class Node {
 public:
  explicit Node(Address address) : address_(std::move(address)) {}

  const Address& address() const { return address_; }
  bool down() const { return !trouble_.empty(); }
  const std::string& trouble() const { return trouble_; }

  bool may_connect(Time now) const { return now >= retry_at_; }
  /// It stopped answering, and no probe has got through since: a new command should not wait to find that out.
  bool silent(Time now) const { return now < silent_until_; }

  void reached();
  void failed(const std::string& reason, Time now);
  /// The verdict stands until `until`, which leaves a probe the time to renew it.
  void timed_out(const std::string& reason, Time until);

 private:
  void note(const std::string& reason);

  Address address_;
  std::string trouble_;
  Millis back_off_{};
  Time retry_at_;
  Time silent_until_;
};

}  // namespace drover
