#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "net/task.h"
#include "redis/discovery.h"
#include "redis/layout.h"
#include "redis/node.h"
#include "redis/settings.h"
#include "routing/slot.h"

namespace drover {

/// One loop's view of the masters: which node serves a slot. Standalone and Sentinel are the case of one node.
class Topology {
 public:
  /// Stays the same for as long as the node is a master.
  using NodeId = std::uint16_t;

  class Follower {
   public:
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> hook;

    /// The node is no longer a master, and its id may be given to another.
    virtual void on_retired(NodeId node) = 0;

   protected:
    ~Follower() = default;
  };

  Topology(Loop& loop, RedisSettings settings, std::function<void(Discovery::Doubt)> refresh);

  Loop& loop() const { return loop_; }
  const RedisSettings& settings() const { return settings_; }
  void configure(RedisSettings settings) { settings_ = std::move(settings); }
  void follow(Follower& follower) { followers_.push_back(follower); }

  void adopt(const Result<LayoutPtr>& found);
  /// Nothing can be sent before a layout is known. If none is, this waits for the next attempt to find one.
  Task<Status> known();
  void doubt(Discovery::Doubt doubt);

  const resp::CommandTable& commands() const { return *commands_; }
  bool sharded() const { return !owners_.empty(); }
  /// Changes whenever a slot may have changed hands.
  std::uint64_t epoch() const { return epoch_; }
  const std::vector<NodeId>& masters() const { return masters_; }
  const std::shared_ptr<Node>& node(NodeId id) const { return nodes_[id]; }

  /// For a slot with no owner, or `kAnySlot`, a master that is not known to be down.
  NodeId owner(Slot slot) const {
    return slot < owners_.size() && owners_[slot] != Layout::kNoOwner ? owners_[slot] : any_master();
  }
  /// Some slot that `node` serves.
  Slot slot_on(NodeId node) const;
  NodeId node_at(const Address& address);
  void moved(Slot slot, NodeId node);

 private:
  NodeId any_master() const;

  Loop& loop_;
  RedisSettings settings_;
  std::function<void(Discovery::Doubt)> refresh_;
  LayoutPtr layout_;
  std::shared_ptr<const resp::CommandTable> commands_ = std::make_shared<resp::CommandTable>();
  std::vector<std::shared_ptr<Node>> nodes_;  // by id; null where one has retired
  std::vector<NodeId> masters_;
  std::vector<NodeId> owners_;
  std::uint64_t epoch_ = 0;
  std::array<Time, 2> doubted_;  // by kind
  std::vector<Future<Status>> waiting_;
  boost::intrusive::list<Follower, boost::intrusive::member_hook<Follower, decltype(Follower::hook), &Follower::hook>,
                         boost::intrusive::constant_time_size<false>>
      followers_;
};

}  // namespace drover
