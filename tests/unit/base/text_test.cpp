#include "base/text.h"

#include "support/catch.h"

using namespace drover;

TEST_CASE("a word matches in any ASCII case, and only whole") {
  CHECK(is_word("mGeT", "mget"));
  CHECK_FALSE(is_word("get", "getex"));
  CHECK_FALSE(is_word("getex", "get"));
  CHECK(lowered("@AZ[\xC4") == "@az[\xC4");
}

TEST_CASE("an integer has one spelling") {
  CHECK(to_integer("0") == 0);
  CHECK(to_integer("-9223372036854775808") == INT64_MIN);
  CHECK(to_integer("9223372036854775807") == INT64_MAX);
  CHECK_FALSE(to_integer<std::uint16_t>("65536"));
  const auto* text = GENERATE("", "-", "-0", "-01", "00", "07", "+7", " 7", "7 ", "7.0", "1e3", "9223372036854775808");
  CAPTURE(text);
  CHECK_FALSE(to_integer(text));
}

TEST_CASE("printable text has no control byte, and is cut at its limit") {
  CHECK(printable(std::string("a\r\n\x1b[0m\0\x7f\xff", 10)) == R"(a\x0d\x0a\x1b[0m\x00\x7f\xff)");
  CHECK(printable("abcd", 4) == "abcd");
  CHECK(printable("abcde", 4) == "abcd...");
}
