#pragma once

#include <vector>

#include "redis/channel.h"
#include "resp/command.h"

namespace drover {

constexpr std::string_view kCrossSlot = "-CROSSSLOT Keys in request don't hash to the same slot\r\n";

/// Narrows `slot`, which starts as `kAnySlot`, to that of `keys`. False if they do not all share it.
bool share_slot(const resp::Keys& keys, Slot& slot);

/// Carries out a client's command as one server would. On a cluster that is on its slot, split by slot, or on every
/// master. Returns each slot that was sent several keys at once, and so may answer `TRYAGAIN`.
std::vector<Slot> spread(Channel& channel, const resp::Request& request, const resp::Command& command,
                         Recipient recipient, Dispatch how);

/// Sends `bytes` to every master. The reply is the first error, or else the first node's.
void broadcast(Channel& channel, std::string_view bytes, Recipient recipient);

}  // namespace drover
