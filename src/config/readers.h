#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "config/section.h"

/// The readers of the file's larger parts. Each goes on after a problem, so that all are found in one run.
namespace drover::config {

enum class TlsPeer { clients, redis, source };

/// `implied` is whether a URL has asked for TLS already.
std::optional<TlsConfig> read_tls(const Field& field, TlsPeer peer, bool implied);
/// Makes a Unix socket's path absolute, and checks that it fits.
Address anchored(Address address, const Field& field);

std::vector<ListenerConfig> read_listeners(const Field& field, const RedisConfig& redis);
std::optional<Address> read_admin(const Field& field, const std::vector<ListenerConfig>& listeners);
RedisConfig read_redis(const Field& field);
std::vector<RedisServer> read_redlock(const Field& field);
/// A source whose URL is unusable is kept with an empty one, so that its routes are not blamed.
std::map<std::string, SourceConfig> read_sources(const Field& field);
/// `config` holds everything but the routes.
std::vector<std::shared_ptr<const RouteConfig>> read_routes(const Field& field, const Config& config);

}  // namespace drover::config
