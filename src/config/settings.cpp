#include "config/settings.h"

#include <algorithm>

namespace drover::config {
namespace {

constexpr Setting kSettings[] = {
    {"", "listen"},
    {"", "admin"},
    {"", "threads", "1", "256"},
    {"", "redis"},
    {"", "lock"},
    {"", "key_prefix"},
    {"", "near_cache"},
    {"", "limits"},
    {"", "log"},
    {"", "shutdown"},
    {"", "sources"},
    {"", "routes"},

    {"listen[]", "address"},
    {"listen[]", "tls"},
    {"listen[]", "read_through"},

    {"tls", "ca_file"},
    {"tls", "cert_file"},
    {"tls", "key_file"},
    {"tls", "server_name"},
    {"tls", "verify"},

    {"redis", "url"},
    {"redis", "url_file"},
    {"redis", "cluster"},
    {"redis", "sentinel"},
    {"redis", "username"},
    {"redis", "password"},
    {"redis", "password_file"},
    {"redis", "tls"},
    {"redis", "db", "0", "2147483647"},
    {"redis", "timeout", "1ms", "1h"},

    {"redis.sentinel", "master"},
    {"redis.sentinel", "nodes"},
    {"redis.sentinel", "username"},
    {"redis.sentinel", "password"},
    {"redis.sentinel", "password_file"},
    {"redis.sentinel", "tls"},

    {"lock", "ttl", "30ms", "1h"},
    {"lock", "redlock"},

    {"lock.redlock[]", "url"},
    {"lock.redlock[]", "url_file"},
    {"lock.redlock[]", "username"},
    {"lock.redlock[]", "password"},
    {"lock.redlock[]", "password_file"},
    {"lock.redlock[]", "tls"},

    {"near_cache", "max_memory", "0B", "1024GiB"},
    {"near_cache", "max_age", "1ms", "1d"},

    {"limits", "clients", "1", "10000000"},
    {"limits", "request_size", "1KiB", "64GiB"},
    {"limits", "arguments", "8", "2147483647"},
    {"limits", "reply_size", "1KiB", "64GiB"},
    {"limits", "reply_depth", "8", "1000000"},
    {"limits", "in_flight", "1", "10000000"},
    {"limits", "client_buffer", "1KiB", "1024GiB"},
    {"limits", "total_buffer", "1KiB", "1024GiB"},
    {"limits", "waiting", "1", "100000000"},

    {"log", "level"},
    {"log", "format"},

    {"shutdown", "delay", "0s", "1h"},
    {"shutdown", "timeout", "0s", "1h"},

    {"sources.NAME", "url"},
    {"sources.NAME", "url_file"},
    {"sources.NAME", "password"},
    {"sources.NAME", "password_file"},
    {"sources.NAME", "bearer_token"},
    {"sources.NAME", "bearer_token_file"},
    {"sources.NAME", "headers"},
    {"sources.NAME", "tls"},
    {"sources.NAME", "timeout", "1ms", "1h"},
    {"sources.NAME", "max_concurrency", "1", "10000"},
    {"sources.NAME", "max_queue", "0", "100000000"},
    {"sources.NAME", "max_value_size", "1B", "512MiB"},
    {"sources.NAME", "breaker"},
    {"sources.NAME", "invalidate"},

    {"routes[]", "key"},
    {"routes[]", "db", "0", "2147483647"},
    {"routes[]", "source"},
    {"routes[]", "query"},
    {"routes[]", "path"},
    {"routes[]", "format"},
    {"routes[]", "extract"},
    {"routes[]", "ttl", "1ms", "3650d"},
    {"routes[]", "jitter", "0%", "90%"},
    {"routes[]", "not_found_ttl", "0s", "3650d"},
    {"routes[]", "settle", "0s", "1h"},
    {"routes[]", "stale", "0s", "3650d"},
    {"routes[]", "near_cache"},
    {"routes[]", "wait", "1ms", "1d"},
    {"routes[]", "on_timeout"},
    {"routes[]", "on_error"},
    {"routes[]", "on_redis_down"},
    {"routes[]", "read_through"},
    {"routes[]", "batch"},
    {"routes[]", "bloom"},
    {"routes[]", "warm"},

    {"routes[].batch", "query"},
    {"routes[].batch", "path"},
    {"routes[].batch", "id"},
    {"routes[].batch", "max_size", "1", "10000"},

    {"routes[].bloom", "query"},
    {"routes[].bloom", "path"},
    {"routes[].bloom", "error_rate", "0.001%", "50%"},
    {"routes[].bloom", "rebuild", "100ms", "365d"},

    {"routes[].warm", "query"},
    {"routes[].warm", "path"},
};

}  // namespace

std::span<const Setting> settings() { return kSettings; }

const Setting* find_setting(std::string_view section, std::string_view key) {
  const auto* found =
      std::ranges::find_if(kSettings, [&](const Setting& each) { return each.key == key && each.section == section; });
  return found == std::end(kSettings) ? nullptr : found;
}

}  // namespace drover::config
