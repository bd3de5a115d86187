#include "config/address.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/ipv6_address.hpp>
#include <boost/url/pct_string_view.hpp>

#include "base/text.h"
#include "routing/name.h"

namespace drover {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view kUnix = "unix:";

bool has_scheme(std::string_view text, std::string_view scheme) {
  return is_word(text.substr(0, scheme.size()), scheme);
}

Result<Address> unix_address(std::string_view text) {
  text.remove_prefix(kUnix.size());
  if (text.starts_with("//")) text.remove_prefix(2);
  if (text.empty() || text.find_first_of("?@") != npos) {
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
    return Failed{"needs a host before the port, such as localhost or 0.0.0.0"};
  } else if (!std::ranges::all_of(host, [](char c) { return is_name_char(c) || c == '.' || c == '-'; })) {
    return Failed{"needs a host name or an IP address, such as localhost, 0.0.0.0 or [::1]"};
  }
  return Address{lowered(host), *number};
}

/// The two sides of the byte at `at`, which may be `npos`.
std::pair<std::string_view, std::string_view> split(std::string_view text, std::size_t at) {
  return {text.substr(0, at), at == npos ? "" : text.substr(at + 1)};
}

Result<Credentials> to_credentials(std::string_view userinfo) {
  const auto [encoded_user, encoded_password] = split(userinfo, userinfo.find(':'));
  const auto user = boost::urls::make_pct_string_view(encoded_user);
  const auto password = boost::urls::make_pct_string_view(encoded_password);
  if (!user || !password) return Failed{"has a bare % in its credentials; write %25"};
  return Credentials{user->decode(), Secret(password->decode())};
}

bool is_loopback(std::string_view host) { return host == "localhost" || host == "127.0.0.1" || host == "::1"; }

}  // namespace

std::string Address::text() const {
  if (!path.empty()) return fmt::format("{}{}", kUnix, path);
  if (host.find(':') != npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

Result<Address> parse_address(std::string_view text) {
  if (has_scheme(text, kUnix)) return unix_address(text);
  const auto colon = text.rfind(':');
  if (colon == npos || text.find('/') != npos) {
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

  // Split here, since Boost.URL 1.81 cuts a host such as 10.0.0.1.example after the digits.
  text.remove_prefix(text.find("//") + 2);
  const auto at = text.rfind('@');
  const auto credentials = to_credentials(at == npos ? "" : text.substr(0, at));
  if (!credentials) return credentials.failure();
  if (at != npos) text.remove_prefix(at + 1);
  if (text.find('?') != npos) return Failed{"takes no ?options; use the keys beside `url`, and /DB for a database"};

  const auto [server, path] = split(text, text.find('/'));
  const auto [host, port] = split(server, server.ends_with(']') ? npos : server.rfind(':'));
  const auto address = tcp_address(host, host == server ? std::to_string(default_port) : std::string(port));
  if (!address) return address.failure();
  const auto db = path.empty() ? 0 : to_integer<int>(path).value_or(-1);
  if (db < 0) return Failed{"may end only in a database's number, as in redis://cache:6379/2"};
  return RedisServer{*address, *credentials, is_tls ? std::optional(TlsConfig{}) : std::nullopt, db};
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
