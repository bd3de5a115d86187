#include <algorithm>

#include "config/address.h"
#include "config/readers.h"

namespace drover::config {
namespace {

constexpr std::uint16_t kSentinelPort = 26379;

std::optional<RedisServer> to_server(const Field& field, const std::optional<std::string>& url,
                                     std::uint16_t port = kRedisPort) {
  if (!url) return std::nullopt;
  auto server = parse_redis_url(*url, port);
  if (!server) {
    field.complain(server.failure().reason);
    return std::nullopt;
  }
  server->address = anchored(server->address, field);
  return *server;
}

std::optional<RedisServer> read_url(const Section& section) {
  const auto url = section.secret("url");
  return url ? to_server(url->field, url->text) : std::nullopt;
}

/// Some clients take the `name` of `redis://name@host` for a password, and others for a user.
void check_credentials(const Field& field, const Credentials& credentials) {
  if (credentials.username.empty() || !credentials.password.empty()) return;
  field.complain("has a user but no password; add one, or write redis://:PASSWORD@HOST for the default user");
}

/// The keys that stand beside one or more URLs.
struct Access {
  Access(const Section& section, bool tls_implied)
      : field(section.whole()),
        username(section["username"].text().value_or("")),
        has_password(section.has_secret("password")),
        tls(read_tls(section["tls"], TlsPeer::redis, tls_implied)) {
    if (auto secret = section.secret("password")) password = Secret(std::move(secret->text));
  }

  void apply_to(RedisServer& server) const {
    Credentials& credentials = server.credentials;
    if ((!username.empty() && !credentials.username.empty()) || (has_password && !credentials.password.empty())) {
      field.complain("has credentials both in a URL and beside it; keep one");
    }
    if (!username.empty()) credentials.username = username;
    if (password) credentials.password = *password;
    if (password || !has_password) check_credentials(field, credentials);
    if (tls) server.tls = tls;
  }

  Field field;
  std::string username;
  bool has_password;
  std::optional<Secret> password;
  std::optional<TlsConfig> tls;
};

/// A URL, or a map of `url` and its access.
std::optional<RedisServer> read_redlock_master(const Field& field) {
  if (!field.is_map()) {
    auto server = to_server(field, field.text());
    if (server) check_credentials(field, server->credentials);
    return server;
  }
  const Section section(field, "lock.redlock[]");
  if (!section.has_secret("url")) section.required("url", "redis://lock-1:6379");
  auto server = read_url(section);
  const Access access(section, server && server->tls);
  if (server) access.apply_to(*server);
  return server;
}

/// Nodes of one deployment, which cannot mix TLS and plain text.
std::vector<RedisServer> read_nodes(const Field& field, std::uint16_t port) {
  const auto items = field.items();
  if (field && items.empty()) field.complain("needs at least one URL");
  std::vector<RedisServer> nodes;
  for (const Field& item : items) {
    const auto node = to_server(item, item.text(), port);
    if (!node) continue;
    if (node->db != 0) item.complain("names a database, which such a node does not have; remove it");
    if (!nodes.empty() && node->tls != nodes.front().tls) item.complain("must use the same scheme as the first URL");
    nodes.push_back(*node);
  }
  return nodes;
}

SentinelConfig read_sentinel(const Field& field) {
  const Section section(field, "redis.sentinel");
  SentinelConfig sentinel{section.required("master", "mymaster").word().value_or(""),
                          read_nodes(section.required("nodes", "[redis://sentinel-1:26379]"), kSentinelPort)};
  const Access access(section, !sentinel.nodes.empty() && sentinel.nodes.front().tls);
  for (auto& node : sentinel.nodes) access.apply_to(node);
  return sentinel;
}

/// Adds the seeds to `redis`, and returns what they share.
RedisServer read_cluster(const Field& field, RedisConfig& redis) {
  RedisServer shared;
  for (const auto& node : read_nodes(field, kRedisPort)) {
    redis.seeds.push_back(node.address);
    shared.tls = node.tls;
    if (shared.credentials == Credentials{}) shared.credentials = node.credentials;
    if (node.credentials != Credentials{} && node.credentials != shared.credentials) {
      field.complain("has URLs with different credentials; give them once, as `username` and `password`");
    }
  }
  return shared;
}

RedisServer read_redis_map(const Field& field, RedisConfig& redis) {
  Section section(field, "redis");
  RedisServer server;
  if (section.has_secret("url")) {
    section.refuse({"cluster", "sentinel"}, "cannot stand beside `url`; keep one");
    server = read_url(section).value_or(server);
    redis.seeds = {server.address};
  } else if (section["cluster"]) {
    section.refuse({"sentinel"}, "cannot stand beside `cluster`; keep one");
    server = read_cluster(section["cluster"], redis);
  } else if (section["sentinel"]) {
    redis.sentinel = read_sentinel(section["sentinel"]);
  } else {
    field.complain("needs `url`, `cluster` or `sentinel`");
  }
  Access(section, server.tls.has_value()).apply_to(server);
  if (server.db != 0) section.refuse({"db"}, "the URL names a database too; keep one");
  section.count("db", server.db);
  redis.is_cluster = static_cast<bool>(section["cluster"]);
  if (redis.is_cluster && server.db != 0) section["db"].complain("a cluster has only database 0; remove it");
  section.duration("timeout", redis.timeout);
  return server;
}

}  // namespace

RedisConfig read_redis(const Field& field) {
  RedisConfig redis;
  RedisServer server;
  if (field.is_map()) {
    server = read_redis_map(field, redis);
  } else if (const auto named = to_server(field, field.text())) {
    server = *named;
    check_credentials(field, server.credentials);
    redis.seeds = {server.address};
  }
  redis.credentials = server.credentials;
  redis.tls = server.tls;
  redis.db = server.db;
  return redis;
}

std::vector<RedisServer> read_redlock(const Field& field) {
  std::vector<RedisServer> masters;
  for (const Field& item : field.items()) {
    const auto master = read_redlock_master(item);
    if (!master) continue;
    if (std::ranges::find(masters, master->address, &RedisServer::address) != masters.end()) {
      item.complain("is listed twice; the masters must be independent");
    }
    masters.push_back(*master);
  }
  return masters;
}

}  // namespace drover::config
