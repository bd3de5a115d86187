#include "cli/top_target.h"

#include <algorithm>

#include "config/address.h"

namespace drover::cli {

RedisServer top_target(const Config& config) {
  const auto plain = std::ranges::find_if(config.listen, [](const auto& listener) { return !listener.tls; });
  const auto& listener = plain != config.listen.end() ? *plain : config.listen.front();
  RedisServer server{.address = listener.address, .credentials = config.redis.credentials};
  if (server.address.host == "0.0.0.0") server.address.host = "127.0.0.1";
  if (server.address.host == "::") server.address.host = "::1";
  if (!listener.tls) return server;

  // A certificate seldom names the loopback address, and there nothing crosses a network.
  const bool local = !server.address.path.empty() || reaches({"localhost", server.address.port}, server.address);
  server.tls = TlsConfig{.verify = !local};
  if (!listener.tls->ca_file.empty()) {
    server.tls->cert_file = listener.tls->cert_file;
    server.tls->key_file = listener.tls->key_file;
  }
  return server;
}

}  // namespace drover::cli
