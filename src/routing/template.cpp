#include "routing/template.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "routing/name.h"
#include "routing/sql_token.h"

namespace drover {
namespace {

using Syntax = Template::Syntax;
constexpr auto npos = std::string_view::npos;

std::string braced(std::string_view name) { return fmt::format("{{{}}}", name); }

/// Removes the hole that `text` starts with.
Result<Template::Hole> take_hole(std::string_view& text, const KeyPattern& pattern) {
  const auto name = leading_name(text.substr(1));
  const auto& captures = pattern.captures();
  const auto found = std::ranges::find(captures, name, &KeyPattern::Capture::name);
  if (found != captures.end() && text.starts_with(braced(name))) {
    text.remove_prefix(name.size() + 2);
    return Template::Hole{static_cast<std::size_t>(found - captures.begin())};
  }
  std::vector<std::string> names;
  names.reserve(captures.size());
  for (const auto& capture : captures) names.push_back(braced(capture.name));
  const auto shown = name.empty() ? std::string(text.substr(0, 1)) : braced(name);
  if (names.empty()) return Failed{fmt::format("has {}, but the key has no captures", shown)};
  if (found != captures.end()) return Failed{fmt::format("must write the capture as just {}", shown)};
  return Failed{fmt::format("has {}, which is not a capture of the key; use {}", shown, fmt::join(names, " or "))};
}

/// Removes one token of SQL. Braces in quotes and comments are the query's own, as in `'{}'::jsonb`.
Result<std::string_view> take_sql(std::string_view& text, Syntax dialect, const KeyPattern& pattern) {
  if (text.starts_with("\xC2\xA0")) return Failed{"has a no-break space; write a plain one"};
  const auto token = first_token(text, dialect);
  if (!token) return token.failure();
  if (token->kind == SqlToken::Kind::parameter) {
    return Failed{fmt::format("has the parameter {}, which nothing would fill; name a capture of the key in braces",
                              printable(token->text, 40))};
  }
  if (token->kind == SqlToken::Kind::quoted) {
    for (const auto& capture : pattern.captures()) {
      const auto hole = braced(capture.name);
      if (token->text.find(hole) == npos) continue;
      return Failed{fmt::format(
          "has {0} inside quotes, where it cannot be bound; write {0} bare, or join it, as in {1}. "
          "If the braces are meant as text, rename the capture",
          hole, dialect == Syntax::mysql ? "CONCAT('%', " + hole + ", '%')" : "'%' || " + hole + " || '%'")};
    }
  }
  text.remove_prefix(token->text.size());
  return token->text;
}

/// Removes one character of a URL. An escape must be whole, so that no capture can finish it.
Result<std::string_view> take_path(std::string_view& text) {
  const auto byte = static_cast<unsigned char>(text.front());
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  const bool is_escape = byte == '%' && text.size() >= 3 && is_hex(text[1]) && is_hex(text[2]);
  const auto taken = text.substr(0, is_escape ? 3 : 1);
  if (!is_escape && (byte <= ' ' || byte > '~' || taken.find_first_of("%#\\\"<>") != npos)) {
    return Failed{fmt::format("has \"{}\", which a URL cannot hold; write %{:02X}", printable(taken), byte)};
  }
  text.remove_prefix(taken.size());
  return taken;
}

/// A path that starts with one `/` can change neither the host nor, without dot segments, the source's own path.
Status check_path(std::string_view text) {
  if (!text.starts_with('/') || text.starts_with("//")) {
    return Failed{"must start with one /, as in /users/{name}; the host belongs in the source's url"};
  }
  const auto segments = std::string(text.substr(0, text.find('?'))) + '/';
  if (segments.find("/./") != npos || segments.find("/../") != npos) return Failed{"must have no . or .. segment"};
  return Done{};
}

}  // namespace

Result<Template> Template::parse(std::string_view text, Syntax syntax, const KeyPattern& pattern) {
  if (text.find_first_not_of(" \t\r\n") == npos) return Failed{"is empty"};
  if (syntax == Syntax::path) {
    if (auto checked = check_path(text); !checked) return checked.failure();
  }
  Template result;
  result.text_ = text;
  auto& pieces = result.pieces_;
  while (!text.empty()) {
    if (text.front() == '{' || text.front() == '}') {
      const auto hole = take_hole(text, pattern);
      if (!hole) return hole.failure();
      pieces.emplace_back(*hole);
      continue;
    }
    const auto literal = syntax == Syntax::path ? take_path(text) : take_sql(text, syntax, pattern);
    if (!literal) return literal.failure();
    if (pieces.empty() || std::holds_alternative<Hole>(pieces.back())) pieces.emplace_back(std::string());
    std::get<std::string>(pieces.back()) += *literal;
  }
  return result;
}

bool Template::has_holes() const {
  return std::ranges::any_of(pieces_, [](const Piece& piece) { return std::holds_alternative<Hole>(piece); });
}

}  // namespace drover
