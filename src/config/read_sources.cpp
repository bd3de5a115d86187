#include <fmt/format.h>

#include <algorithm>
#include <boost/url/parse.hpp>

#include "base/text.h"
#include "config/readers.h"
#include "routing/name.h"

namespace drover::config {
namespace {

using Kind = SourceConfig::Kind;
constexpr auto npos = std::string_view::npos;
constexpr std::string_view kSqlite = "sqlite:";
constexpr std::pair<std::string_view, Kind> kSchemes[] = {
    {"http://", Kind::http},         {"https://", Kind::http},
    {"postgres://", Kind::postgres}, {"postgresql://", Kind::postgres},
    {"mysql://", Kind::mysql},       {"mariadb://", Kind::mysql},
    {kSqlite, Kind::sqlite}};

/// A driver would take the rest of a password with a bare `@` or `/` for the host, and print it in its errors.
Status check_server_url(std::string_view url, Kind kind) {
  const Failed invalid{"is not a valid URL; percent-encode any symbol in its password, such as %40 for @"};
  const auto rest = url.substr(url.find("//") + 2);
  const auto authority = rest.substr(0, rest.find_first_of("/?"));
  const auto path = rest.substr(authority.size(), rest.find('?') - authority.size());
  if (std::ranges::count(authority, '@') > 1 || (kind != Kind::http && path.find('@') != npos)) return invalid;
  // libpq's form is wider than a URL: it allows several hosts, or none.
  if (kind == Kind::postgres) return Done{};
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed || parsed->has_fragment()) return invalid;
  // Boost.URL 1.81 ends a host such as 10.0.0.1.example after the digits.
  if (kind == Kind::mysql && parsed->encoded_authority().size() != authority.size()) {
    return Failed{"has a host name that starts with an IP address; use the address, or another name"};
  }
  if (kind == Kind::http && parsed->encoded_host().empty()) return Failed{"needs a host, as in http://accounts:8080"};
  if (parsed->has_port() && to_integer<std::uint16_t>(std::string(parsed->port())).value_or(0) == 0)
    return Failed{"needs a port from 1 to 65535"};
  return Done{};
}

Status set_url(SourceConfig& source, const GivenSecret& given) {
  const std::string_view url = given.text;
  const auto* scheme = std::ranges::find_if(
      kSchemes, [&](const auto& each) { return is_word(url.substr(0, each.first.size()), each.first); });
  if (scheme == std::end(kSchemes))
    return Failed{"must start with http://, https://, postgres://, mysql://, mariadb:// or sqlite:"};
  source.kind = scheme->second;
  auto rest = url.substr(scheme->first.size());
  if (source.kind == Kind::sqlite) {
    if (rest.starts_with("///")) rest.remove_prefix(2);
    if (rest.empty() || rest.starts_with("//") || rest == ":memory:")
      return Failed{"must name a file, as in sqlite:shop.db or sqlite:/data/shop.db"};
    source.url = Secret(given.field.resolve(rest));
  } else {
    if (auto checked = check_server_url(url, source.kind); !checked) return checked;
    source.url = Secret(fmt::format("{}{}", scheme->first, rest));
  }
  return Done{};
}

Secret header_value(const Field& field, std::string text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
    field.complain("holds a line break or a control character, which a header cannot");
  }
  return Secret(std::move(text));
}

void read_headers(const Field& field, SourceConfig& source) {
  constexpr std::string_view kFile = "_file";
  const auto is_token_char = [](char c) {
    return is_name_char(c) || std::string_view("!#$%&'*+-.^`|~").find(c) != npos;
  };
  for (auto [name, value] : field.entries()) {
    if (!value) continue;
    const bool is_file = name.ends_with(kFile);
    if (is_file) name.resize(name.size() - kFile.size());
    if (name.empty() || !std::ranges::all_of(name, is_token_char))
      value.complain("is not a header's name; write `Name: value`");
    if (is_word(name, "authorization") && !(source.bearer_token.empty() && source.password.empty())) {
      value.complain("would clash with `bearer_token` or `password`; keep one");
    }
    if (auto text = is_file ? value.secret_file() : value.text())
      source.headers.emplace_back(name, header_value(value, std::move(*text)));
  }
}

void refuse_misfits(Section& section, const SourceConfig& source) {
  if (source.kind != Kind::http)
    section.refuse({"bearer_token", "bearer_token_file", "headers"}, "applies only to an HTTP source; remove it");
  if (source.kind != Kind::postgres) section.refuse({"invalidate"}, "applies only to a PostgreSQL source; remove it");
  if (source.kind == Kind::sqlite)
    section.refuse({"password", "password_file", "tls"}, "does not apply to SQLite; remove it");
  if (section.has_secret("password"))
    section.refuse({"bearer_token", "bearer_token_file"}, "cannot stand beside a password; keep one");
}

std::optional<TlsConfig> read_source_tls(const Field& field, std::string_view url) {
  if (!field) return std::nullopt;
  auto tls = read_tls(field, TlsPeer::source, url.starts_with("https:"));
  if (tls && url.starts_with("http:")) field.complain("has no effect on an http:// URL; write https://");
  return tls;
}

SourceConfig read_source(const std::string& name, const Field& field) {
  Section section(field, "sources.NAME");
  SourceConfig source{name};
  if (!section.has_secret("url")) section.required("url", "postgres://shop@db/shop");
  if (const auto url = section.secret("url")) {
    if (const auto set = set_url(source, *url)) {
      refuse_misfits(section, source);
    } else {
      url->field.complain(set.failure().reason);
    }
  }
  if (const auto password = section.secret("password")) source.password = Secret(password->text);
  if (const auto token = section.secret("bearer_token")) source.bearer_token = header_value(token->field, token->text);
  read_headers(section["headers"], source);
  source.tls = read_source_tls(section["tls"], source.url.reveal());
  section.duration("timeout", source.timeout);
  section.count("max_concurrency", source.max_concurrency);
  section.count("max_queue", source.max_queue);
  section.size("max_value_size", source.max_value_size);
  section.flag("breaker", source.breaker);
  source.invalidate = section["invalidate"].word().value_or("");
  if (constexpr std::size_t kLongest = 63; source.invalidate.size() > kLongest) {
    section["invalidate"].complain(
        fmt::format("is longer than the {} bytes that PostgreSQL allows a channel", kLongest));
  }
  return source;
}

}  // namespace

std::map<std::string, SourceConfig> read_sources(const Field& field) {
  std::map<std::string, SourceConfig> sources;
  for (const auto& [name, entry] : field.entries()) {
    if (name.empty() || !std::ranges::all_of(name, [](char c) { return is_name_char(c) || c == '-' || c == '.'; })) {
      entry.complain("a source's name may hold only letters, digits, _, - and .");
    } else if (is_word(name, "caller")) {
      entry.complain("this name is reserved for `source: caller`; choose another");
    } else {
      sources.emplace(name, read_source(name, entry));
    }
  }
  return sources;
}

}  // namespace drover::config
