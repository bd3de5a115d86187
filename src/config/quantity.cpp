#include "config/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text.h"
#include "routing/name.h"

namespace drover::config {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

struct Measure {
  std::span<const Unit> units;
  std::string_view example;
  std::string_view unit_names;
  bool adds_terms = false;
};

constexpr Unit kTimeUnits[] = {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
constexpr Unit kSizeUnits[] = {{"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},    {"kib", 0x1p10},
                               {"mib", 0x1p20}, {"gib", 0x1p30}, {"ki", 0x1p10}, {"mi", 0x1p20}, {"gi", 0x1p30}};
constexpr Unit kPercentUnits[] = {{"%", 0.01}};
constexpr double kLargest = 0x1p52;  // up to here a double counts exactly

template <class Predicate>
std::string_view take_while(std::string_view& text, Predicate holds) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, holds));
  text.remove_prefix(taken.size());
  return taken;
}

void skip_spaces(std::string_view& text) {
  take_while(text, [](char c) { return c == ' '; });
}

Result<double> parse(std::string_view text, const Measure& measure) {
  const auto fail = [&](std::string_view what) { return Failed{fmt::format("{}, such as {}", what, measure.example)}; };
  if (text == "0") return 0.0;
  if (text.starts_with('-')) return fail("must be a positive amount");
  double total = 0;
  skip_spaces(text);
  do {
    const auto digits = take_while(text, [](char c) { return is_digit(c) || c == '.'; });
    skip_spaces(text);
    const auto name = take_while(text, [](char c) { return is_letter(c) || c == '%'; });
    skip_spaces(text);

    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    const bool ends_well = text.empty() || (measure.adds_terms && !name.empty());
    if (error != std::errc{} || end != digits.data() + digits.size() || !ends_well)
      return fail("must be a number and a unit");
    if (name.empty()) return fail("needs a unit");
    const auto unit = std::ranges::find_if(measure.units, [&](const Unit& known) { return is_word(name, known.name); });
    if (unit == measure.units.end()) return Failed{fmt::format("has an unknown unit; use {}", measure.unit_names)};
    total += number * unit->factor;
  } while (!text.empty());
  if (total > kLargest) return Failed{"is too large"};
  return total;
}

}  // namespace

Result<Millis> parse_duration(std::string_view text) {
  const auto millis = parse(text, {kTimeUnits, "30s", "ms, s, m, h or d", true});
  if (!millis) return millis.failure();
  if (*millis > 0 && *millis < 1) return Failed{"is less than 1ms"};
  return Millis(std::llround(*millis));
}

Result<std::size_t> parse_size(std::string_view text) {
  const auto bytes = parse(text, {kSizeUnits, "64MiB", "B, KiB, MiB or GiB"});
  if (!bytes) return bytes.failure();
  return static_cast<std::size_t>(std::llround(*bytes));
}

Result<double> parse_percentage(std::string_view text) { return parse(text, {kPercentUnits, "10%", "%"}); }

Result<std::size_t> parse_count(std::string_view text) {
  if (const auto count = to_integer<std::size_t>(text)) return *count;
  return Failed{"must be a whole number in plain digits, such as 8"};
}

}  // namespace drover::config
