#include "routing/template.h"

#include "support/catch.h"

using namespace drover;
using Syntax = Template::Syntax;

namespace {

/// The text with each hole as `<INDEX>`, or else the reason for refusing it.
std::string read(std::string_view text, Syntax syntax) {
  const auto parsed = Template::parse(text, syntax, *KeyPattern::parse("k:{name}:{id:int}"));
  if (!parsed) return "refused: " + parsed.failure().reason;
  std::string shown;
  for (const auto& piece : parsed->pieces()) {
    const auto* hole = std::get_if<Template::Hole>(&piece);
    shown += hole != nullptr ? "<" + std::to_string(hole->capture) + ">" : std::get<std::string>(piece);
  }
  return shown;
}

}  // namespace

TEST_CASE("holes name captures, in any order and more than once") {
  CHECK(read("SELECT {id}::int, {name} WHERE a = {id}", Syntax::sql) == "SELECT <1>::int, <0> WHERE a = <1>");
  CHECK(read("/u/{name}%2F{id}?filter[id]={id}&up=../", Syntax::path) == "/u/<0>%2F<1>?filter[id]=<1>&up=../");
}

TEST_CASE("quotes and comments keep their braces, as each dialect reads them") {
  const auto [syntax, before] = GENERATE(table<Syntax, std::string>({
      {Syntax::sql, R"('{}'::jsonb, '{a,b}', '{{1,2},{3,4}}', '{"a":{"id":1}}', "{x}")"},
      {Syntax::sql, R"('it''s', E'it\'s', a LIKE b ESCAPE '\', date'\')"},
      {Syntax::sql, "$$it's {}$$, $t$ $$ ' $t$, a$1, a$b$, doc ? 'k', a #> b, a[1:2]"},
      {Syntax::sql, "-- it's {id}\n/* {id} /* ' */ {x} */"},
      {Syntax::mysql, R"('it\'s', "\"", `it's`, '$.a?', @v, 1--1)"},
      {Syntax::mysql, "# it's {id}\n-- it's\n/* /* */"},
      {Syntax::sqlite, R"([it's], `{`, '\', '12:30', /* /* */)"},
  }));
  CHECK(read(before + " {id}", syntax) == before + " <1>");
}

TEST_CASE("a bad template is refused with its mend") {
  const auto [syntax, text, reason] = GENERATE(table<Syntax, std::string, std::string>({
      {Syntax::sql, "a = '{id}'", "write {id} bare"},
      {Syntax::sql, "a LIKE '%{name}%'", "'%' || {name} || '%'"},
      {Syntax::mysql, "a LIKE \"%{name}%\"", "CONCAT('%', {name}, '%')"},
      {Syntax::sql, "a = $${id}$$", "inside quotes"},
      {Syntax::sql, "a = {di}", "use {name} or {id}"},
      {Syntax::sql, "a = {id:int}", "just {id}"},
      {Syntax::sql, "a = {{id}}", "not a capture"},
      {Syntax::sql, "a = 'b", "closing '"},
      {Syntax::sql, "a /* b", "closing */"},
      {Syntax::sql, "a = $1", "parameter $1"},
      {Syntax::mysql, "a = ?", "parameter ?"},
      {Syntax::sqlite, "a = :id", "parameter :id"},
      {Syntax::sql, "SELECT\u00a01", "no-break space"},
      {Syntax::sql, " \n", "is empty"},
      {Syntax::path, "{name}", "start with one /"},
      {Syntax::path, "@other.example/", "start with one /"},
      {Syntax::path, "//{name}/a", "start with one /"},
      {Syntax::path, "http://other.example/", "start with one /"},
      {Syntax::path, "/\\{name}", "write %5C"},
      {Syntax::path, "/a/../{name}", "no . or .."},
      {Syntax::path, "/a b", "write %20"},
      {Syntax::path, "/a\r\nHost: b", "write %0D"},
      {Syntax::path, "/a#{id}", "write %23"},
      {Syntax::path, "/%2{name}", "write %25"},
  }));
  const auto result = read(text, syntax);
  CAPTURE(text, result);
  CHECK(result.starts_with("refused: "));
  CHECK(result.find(reason) != std::string::npos);
}
