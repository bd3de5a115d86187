#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "config/config.h"
#include "redis/reply.h"
#include "resp/command.h"

namespace drover {

/// Where the data is, and what the servers can do. It is all that the rest of Drover knows of the topology.
struct Layout {
  static constexpr std::uint16_t kNoOwner = UINT16_MAX;

  std::vector<Address> masters;       // at least one
  std::vector<std::uint16_t> owners;  // for each slot, an index into `masters`; empty unless this is a cluster
  std::shared_ptr<const resp::CommandTable> commands;

  /// From the reply to `CLUSTER SLOTS`, as given by the node at `asked`.
  static Layout of_cluster(const Reply& slots, const Address& asked);

  bool operator==(const Layout&) const = default;
};

using LayoutPtr = std::shared_ptr<const Layout>;

/// From the whole reply to `COMMAND`, of Redis 6.2 or later.
resp::Command::Map describe_commands(std::string_view frame);

}  // namespace drover
