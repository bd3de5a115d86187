#include "cache/gatehouse.h"

#include "routing/gate_name.h"

namespace drover {

bool each_invalidated(std::string_view push, std::string_view key_prefix,
                      const std::function<void(std::string_view)>& visit) {
  const auto parts = resp::elements(push);
  if (parts.size() != 2 || resp::text_of(parts[0]) != "invalidate") return true;
  for (const auto element : resp::elements(parts[1])) {
    const auto name = resp::text_of(element);
    visit(key_of_gate(key_prefix, name).value_or(name));
  }
  return !resp::is_nil(parts[1]);
}

Gatehouse::Watch::Watch(Gatehouse& house, const std::string& key, Signal& signal)
    : house_(house), entry_(house.watches_.emplace(key, &signal)) {}

Gatehouse::Watch::~Watch() { house_.watches_.erase(entry_); }

Channel& Gatehouse::channel(int db) {
  ChannelPtr& channel = channels_[db];
  // Opting in keeps keys that nobody waits for out of Redis's tracking table.
  if (!channel) channel = new Channel(topology_, Login::drover(db, 3), Channel::Kind::tracking_opt_in, this);
  return *channel;
}

bool Gatehouse::intercept(std::string_view frame) {
  if (frame[0] != '>') return false;
  const auto wake = [this](std::string_view key) {
    for (auto [entry, end] = watches_.equal_range(key); entry != end; ++entry) entry->second->notify();
  };
  if (!each_invalidated(frame, key_prefix_, wake)) on_lost();
  return true;
}

void Gatehouse::on_lost() {
  for (const auto& [key, signal] : watches_) signal->notify();
}

}  // namespace drover
