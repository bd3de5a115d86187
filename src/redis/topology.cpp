#include "redis/topology.h"

#include <fmt/format.h>

#include <algorithm>

#include "redis/errors.h"

namespace drover {

Topology::Topology(Loop& loop, RedisSettings settings, std::function<void(Discovery::Doubt)> refresh)
    : loop_(loop), settings_(std::move(settings)), refresh_(std::move(refresh)) {}

void Topology::adopt(const Result<LayoutPtr>& found) {
  for (const auto& waiter : std::exchange(waiting_, {})) waiter.set(found ? Status(Done{}) : found.failure());
  if (!found || *found == layout_) return;
  const LayoutPtr before = std::exchange(layout_, *found);
  commands_ = layout_->commands;
  if (before && before->masters == layout_->masters && before->owners == layout_->owners) return;

  masters_.clear();
  for (const auto& address : layout_->masters) masters_.push_back(node_at(address));
  owners_ = layout_->owners;
  for (auto& owner : owners_) owner = owner == Layout::kNoOwner ? owner : masters_[owner];
  ++epoch_;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const auto id = static_cast<NodeId>(index);
    if (!nodes_[id] || std::ranges::find(masters_, id) != masters_.end()) continue;
    nodes_[id] = nullptr;
    for (auto& follower : followers_) follower.on_retired(id);
  }
}

Task<Status> Topology::known() {
  if (layout_) co_return Done{};
  const Future<Status> attempt = waiting_.emplace_back(loop_);
  refresh_(Discovery::Doubt::masters);
  const Status status = co_await attempt.get();
  if (status || status.failure().reason.starts_with(errors::kUnavailable)) co_return status;
  co_return Failed{fmt::format("{}: {}", errors::kUnavailable, status.failure().reason)};
}

void Topology::doubt(Discovery::Doubt doubt) {
  Time& last = doubted_[static_cast<std::size_t>(doubt)];
  if (loop_.now() < last + 10ms) return;
  last = loop_.now();
  refresh_(doubt);
}

Topology::NodeId Topology::any_master() const {
  const auto up = std::ranges::find_if(masters_, [&](NodeId id) { return !nodes_[id]->down(); });
  return up == masters_.end() ? masters_.front() : *up;
}

Slot Topology::slot_on(NodeId node) const {
  return static_cast<Slot>(std::ranges::find(owners_, node) - owners_.begin()) % kSlotCount;
}

Topology::NodeId Topology::node_at(const Address& address) {
  auto place = std::ranges::find_if(nodes_, [&](const auto& node) { return node && node->address() == address; });
  if (place == nodes_.end()) {
    place = std::ranges::find(nodes_, nullptr);
    if (place == nodes_.end()) place = nodes_.emplace(place);
    *place = std::make_shared<Node>(address);
  }
  return static_cast<NodeId>(place - nodes_.begin());
}

void Topology::moved(Slot slot, NodeId node) {
  doubt(Discovery::Doubt::masters);
  if (slot >= owners_.size() || owners_[slot] == node) return;
  owners_[slot] = node;
  if (std::ranges::find(masters_, node) == masters_.end()) masters_.push_back(node);
  ++epoch_;
}

}  // namespace drover
