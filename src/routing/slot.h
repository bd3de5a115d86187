#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace drover {

/// A Redis Cluster hash slot.
using Slot = std::uint16_t;
constexpr Slot kSlotCount = 16384;
/// For a command that names no key.
constexpr Slot kAnySlot = kSlotCount;

/// The part of `key` between its first `{` and the next `}`; empty if there is none.
std::string_view hash_tag(std::string_view key);
Slot slot_of(std::string_view key);
/// The smallest decimal number that hashes to `slot`.
std::string tag_for(Slot slot);

}  // namespace drover
