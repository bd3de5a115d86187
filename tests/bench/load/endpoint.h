#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace drover::bench {

/// A port on `host`, or else the `path` of a Unix socket.
struct Endpoint {
  std::uint16_t port = 0;
  std::string host = "127.0.0.1";
  std::string path;
  bool tls = false;
};

/// The command that a connection starts with, such as `HELLO` or `AUTH`.
using Greeting = std::function<std::vector<std::string>(std::size_t connection)>;

}  // namespace drover::bench
