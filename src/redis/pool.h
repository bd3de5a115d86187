#pragma once

#include <map>
#include <vector>

#include "redis/channel.h"

namespace drover {

/// One loop's channels: one that all clients of a login share, and spare ones to lend. Unused ones are closed.
class Pool {
 public:
  /// Scripts have a shared channel to themselves, so that a slow one leaves Redis able to tell others it is busy.
  enum class Lane { commands, scripts };

  explicit Pool(Topology& topology) : topology_(topology) {}

  Topology& topology() const { return topology_; }
  ChannelPtr shared(const Login& login, Lane lane = Lane::commands);
  /// The shared channel of Drover's own login.
  ChannelPtr own(int db) { return shared(Login::drover(db)); }

  ChannelPtr borrow(const Login& login);
  /// `channel` has nothing in flight, and no state beyond its login.
  void give_back(ChannelPtr channel);

 private:
  struct Group {
    std::array<ChannelPtr, 2> shared;  // by lane
    std::vector<ChannelPtr> spare;
    std::size_t unneeded = 0;  // the fewest that were spare since the last sweep
    bool used = true;
  };

  Group& group(const Login& login);
  void sweep();

  Topology& topology_;
  std::map<Login, Group> groups_;
  Timer sweeper_{topology_.loop()};
  std::size_t sweep_at_ = 1024;  // groups; a client can make a new one with each command
};

}  // namespace drover
