#pragma once

#include "redis/link.h"

namespace drover {

/// A configuration's `redis` section, made ready to connect with.
struct RedisSettings {
  RedisConfig config;
  LinkSettings link;

  static Result<RedisSettings> from(const Config& config) {
    const auto tls = TlsContext::create(config.redis.tls, TlsContext::Side::client);
    if (!tls) return tls.failure();
    return RedisSettings{config.redis, {config.redis.timeout, *tls, config.limits}};
  }
};

}  // namespace drover
