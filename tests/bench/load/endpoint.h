#pragma once

#include <cstdint>
#include <string>

namespace drover::bench {

/// A port on `host`, or else the `path` of a Unix socket.
struct Endpoint {
  std::uint16_t port = 0;
  std::string host = "127.0.0.1";
  std::string path;
  bool tls = false;
};

}  // namespace drover::bench
