#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "config/config.h"

namespace drover {

constexpr std::uint16_t kRedisPort = 6379;

/// `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`.
Result<Address> parse_address(std::string_view text);

/// `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]`, the same with `rediss`, or `unix:PATH`. A failure quotes none of it.
Result<RedisServer> parse_redis_url(std::string_view text, std::uint16_t default_port = kRedisPort);

/// Whether a connection to `target` is certain to arrive at a listener on `listener`. It resolves no name.
bool reaches(const Address& target, const Address& listener);

}  // namespace drover
