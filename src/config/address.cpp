#include "config/address.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/ipv6_address.hpp>
#include <boost/url/parse.hpp>

#include "base/text.h"
#include "routing/name.h"

namespace drover {
namespace {

constexpr std::string_view kUnix = "unix:";

bool has_scheme(std::string_view text, std::string_view scheme) {
  return is_word(text.substr(0, scheme.size()), scheme);
}

Result<Address> unix_address(std::string_view text) {
  text.remove_prefix(kUnix.size());
  if (text.starts_with("//")) text.remove_prefix(2);
  if (text.empty() || text.find_first_of("?@") != std::string_view::npos) {
    return Failed{"must be just the socket's path, as in unix:/run/redis.sock"};
  }
  return Address{.path = std::string(text)};
}

Result<Address> tcp_address(std::string_view host, std::string_view port) {
  const auto number = to_integer<std::uint16_t>(port);
  if (!number || *number == 0) return Failed{"needs a port from 1 to 65535"};
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
    if (!boost::urls::parse_ipv6_address(host)) return Failed{"has brackets, but no IPv6 address in them"};
  } else if (host.empty()) {
    return Failed{fmt::format("needs a host, such as localhost:{}", *number)};
  } else if (!std::ranges::all_of(host, [](char c) { return is_name_char(c) || c == '.' || c == '-'; })) {
    return Failed{"needs a host name or an IP address, such as localhost, 0.0.0.0 or [::1]"};
  }
  return Address{lowered(host), *number};
}

bool is_loopback(std::string_view host) { return host == "localhost" || host == "127.0.0.1" || host == "::1"; }

}  // namespace

std::string Address::text() const {
  if (!path.empty()) return fmt::format("{}{}", kUnix, path);
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

Result<Address> parse_address(std::string_view text) {
  if (has_scheme(text, kUnix)) return unix_address(text);
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || text.find('/') != std::string_view::npos) {
    return Failed{"must be HOST:PORT or unix:PATH, such as localhost:6379"};
  }
  return tcp_address(text.substr(0, colon), text.substr(colon + 1));
}

Result<RedisServer> parse_redis_url(std::string_view text, std::uint16_t default_port) {
  if (has_scheme(text, kUnix)) {
    const auto address = unix_address(text);
    if (!address) return address.failure();
    return RedisServer{*address};
  }
  const bool is_tls = has_scheme(text, "rediss://");
  if (!is_tls && !has_scheme(text, "redis://"))
    return Failed{"must be a URL such as redis://cache:6379, rediss://cache or unix:PATH"};

  const auto url = boost::urls::parse_uri(text);
  if (!url || url->has_fragment() ||
      text.find('@', text.find("//") + 2 + url->encoded_authority().size()) != std::string_view::npos) {
    return Failed{"is not a valid URL; percent-encode any symbol in its password, such as %40 for @"};
  }
  if (url->has_query()) return Failed{"takes no ?options; use the keys beside `url`, and /DB for a database"};
  const auto address = tcp_address(std::string(url->encoded_host()),
                                   url->has_port() ? std::string(url->port()) : std::to_string(default_port));
  if (!address) return address.failure();
  const std::string path = url->path();
  const auto db = path.size() <= 1 ? 0 : to_integer<int>(path.substr(1)).value_or(-1);
  if (db < 0) return Failed{"may end only in a database's number, as in redis://cache:6379/2"};

  return RedisServer{
      *address, {url->user(), Secret(url->password())}, is_tls ? std::optional(TlsConfig{}) : std::nullopt, db};
}

bool reaches(const Address& target, const Address& listener) {
  if (target.port != listener.port || target.path != listener.path) return false;
  if (target.host == listener.host) return true;
  if (target.host == "localhost" || listener.host == "localhost") {
    if (is_loopback(target.host) && is_loopback(listener.host)) return true;
  }
  if (listener.host == "0.0.0.0") return target.host == "localhost" || target.host.starts_with("127.0.0.");
  return listener.host == "::" && (target.host == "localhost" || target.host == "::1");
}

}  // namespace drover
