#include "routing/sql_token.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "routing/name.h"

namespace drover {
namespace {

using Kind = SqlToken::Kind;
using Syntax = Template::Syntax;

/// A doubled quote needs no rule: it reads as two tokens, back to back.
Result<SqlToken> quoted(std::string_view sql, std::size_t start, std::string_view close, bool backslash_escapes) {
  for (std::size_t i = start; i < sql.size(); ++i) {
    if (sql.substr(i).starts_with(close)) return SqlToken{Kind::quoted, sql.substr(0, i + close.size())};
    if (backslash_escapes && sql[i] == '\\') ++i;
  }
  return Failed{fmt::format("lacks a closing {}", printable(close, 40))};
}

Result<SqlToken> block_comment(std::string_view sql, bool nests) {
  for (std::size_t i = 2, depth = 1; i < sql.size(); ++i) {
    if (sql.substr(i).starts_with("*/")) {
      if (--depth == 0) return SqlToken{Kind::comment, sql.substr(0, i + 2)};
      ++i;
    } else if (nests && sql.substr(i).starts_with("/*")) {
      ++depth;
      ++i;
    }
  }
  return Failed{"lacks a closing */"};
}

bool starts_line_comment(std::string_view sql, Syntax dialect) {
  if (dialect != Syntax::mysql) return sql.starts_with("--");
  return sql.starts_with('#') ||
         (sql.starts_with("--") && (sql.size() == 2 || static_cast<unsigned char>(sql[2]) <= ' '));
}

bool starts_parameter(std::string_view sql, Syntax dialect) {
  const char second = sql.size() > 1 ? sql[1] : ' ';
  if (dialect == Syntax::sql) return sql[0] == '$' && is_digit(second);
  if (sql[0] == '?') return true;
  return dialect == Syntax::sqlite && (sql[0] == ':' || sql[0] == '@' || sql[0] == '$') && is_name_char(second);
}

/// `sql` up to the end of the word that goes on at its second byte.
std::string_view word(std::string_view sql) {
  const auto in_word = [](char c) { return is_name_char(c) || c == '$'; };
  return {sql.begin(), std::find_if_not(sql.begin() + 1, sql.end(), in_word)};
}

}  // namespace

Result<SqlToken> first_token(std::string_view sql, Syntax dialect) {
  const bool postgres = dialect == Syntax::sql;
  const char c = sql.front();
  if (c == '\'' || c == '"') return quoted(sql, 1, sql.substr(0, 1), dialect == Syntax::mysql);
  if (c == '`' && !postgres) return quoted(sql, 1, "`", false);
  if (c == '[' && dialect == Syntax::sqlite) return quoted(sql, 1, "]", false);
  if (postgres && is_word(sql.substr(0, 2), "e'")) return quoted(sql, 2, "'", true);
  if (postgres && c == '$') {
    const auto tag = sql.substr(0, leading_name(sql.substr(1)).size() + 2);
    if (tag.size() > 1 && tag.ends_with('$')) return quoted(sql, tag.size(), tag, false);
  }
  if (sql.starts_with("/*")) return block_comment(sql, postgres);
  if (starts_line_comment(sql, dialect)) return SqlToken{Kind::comment, sql.substr(0, sql.find('\n'))};
  if (starts_parameter(sql, dialect)) return SqlToken{Kind::parameter, word(sql)};
  return SqlToken{Kind::code, is_name_char(c) ? word(sql) : sql.substr(0, 1)};
}

}  // namespace drover
