#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "load/endpoint.h"

namespace drover::bench {

/// A proxy that the user has started, in front of a Redis of theirs on loopback.
struct OtherProxy {
  std::string name;
  Endpoint endpoint;
  pid_t pid = 0;
  std::uint16_t redis_port = 0;
};

struct Options {
  bool quick = false;
  std::optional<OtherProxy> other;

  std::size_t size(std::size_t in_full, std::size_t when_quick) const { return quick ? when_quick : in_full; }
  std::size_t rounds() const { return size(5, 2); }
  /// How long one contender runs in one round.
  Millis turn() const { return quick ? 40ms : 200ms; }
};

}  // namespace drover::bench
