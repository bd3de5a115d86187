#include "sources/json.h"

#include "harness.h"
#include "sources/http/id_parser.h"

namespace drover::test {
namespace {

using sources::Json;

std::string at(std::string_view text, std::string_view pointer) {
  const auto value = Json::parse(text).value().at(pointer);
  return value ? std::string(value->bytes()) : "missing";
}

/// The ids, or just "!", from `text` written in two parts.
Strings ids_in(std::string_view text, std::size_t split, bool delimited = true) {
  Strings ids;
  sources::IdParser parser([&](std::string id) { return ids.push_back(std::move(id)), true; });
  const bool good = parser.write(text.substr(0, split)) && parser.write(text.substr(split)) && parser.finish(delimited);
  return good ? ids : Strings{"!"};
}

TEST_CASE("a JSON Pointer yields the bytes that were there") {
  constexpr std::string_view kText =
      R"( {"a": {"p" : 1.10 ,"s":"}\"\\"}, "l":[ 1e400,[ ],{"x":null} ], "m/~":"\u00e9", "\u006e":-0, "":7, "k":"z"} )";
  CHECK(at(kText, "/a") == R"({"p" : 1.10 ,"s":"}\"\\"})");
  CHECK(at(kText, "/a/p") == "1.10");
  CHECK(at(kText, "/l/0") == "1e400");
  CHECK(at(kText, "/l/1") == "[ ]");
  CHECK(at(kText, "/l/2/x") == "null");
  CHECK(at(kText, "/m~1~0") == R"("\u00e9")");
  CHECK(at(kText, "/n") == "-0");
  CHECK(at(kText, "/") == "7");
  CHECK(at(kText, "/l/1/0/name") == "null");
  for (const char* pointer : {"/z", "/l/01", "/l/x", "/a/p/q", "/l/2/x/y"}) CHECK(at(kText, pointer) == "missing");
  CHECK(at("12\n", "") == "12");
}

TEST_CASE("what is not JSON is refused") {
  for (const char* text : {"", " ", "{", "[1,]", "{} x", "\"\xff\"", "nul"}) CHECK_FALSE(Json::parse(text));
  CHECK_FALSE(Json::parse(std::string(1'000'000, '[')));
}

TEST_CASE("UTF-8 is told from other bytes") {
  CHECK(sources::is_utf8(std::string("a\0é😀", 8)));
  for (const char* text : {"\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    CHECK_FALSE(sources::is_utf8(text));
  }
}

TEST_CASE("a listing reads the same when split at any byte") {
  const auto [text, ids] = GENERATE(table<std::string, Strings>({
      {" [1, -20,\"a\\\"\\u00e9\", null,123456789012345678901234567890,0]\n",
       {"1", "-20", "a\"é", "123456789012345678901234567890", "0"}},
      {"\xEF\xBB\xBF[7]", {"7"}},
      {"\xEF\xBB\xBF"
       "1\r\n\na b\n3",
       {"1", "a b", "3"}},
      {"[]", {}},
      {"", {}},
      {"[1,2", {"!"}},
      {"[1] 2", {"!"}},
      {"[[1]]", {"!"}},
      {"[true]", {"!"}},
      {R"([{"id":1}])", {"!"}},
      {R"({"ids":[1]})", {"!"}},
      {"\n<html>", {"!"}},
  }));
  for (std::size_t split = 0; split <= text.size(); ++split) {
    CAPTURE(text, split);
    CHECK(ids_in(text, split) == ids);
  }
}

TEST_CASE("a listing must show where it ends") {
  CHECK(ids_in("[1]", 0, false) == Strings{"1"});
  CHECK(ids_in("1\n", 0, false) == Strings{"!"});
  CHECK(ids_in(std::string(100'000, 'x'), 0) == Strings{"!"});
}

}  // namespace
}  // namespace drover::test
