#include <string>

#include "config/quantity.h"
#include "fuzz.h"

using namespace drover::config;
using drover::fuzz::require;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto text = drover::fuzz::as_text(data, size);
  if (const auto duration = parse_duration(text)) {
    const auto again = parse_duration(std::to_string(duration->count()) + "ms");
    require(again && *again == *duration, "a duration reads back");
  }
  if (const auto bytes = parse_size(text)) {
    const auto again = parse_size(std::to_string(*bytes) + "B");
    require(again && *again == *bytes, "a size reads back");
  }
  if (const auto share = parse_percentage(text)) require(*share >= 0, "a percentage is not negative");
  if (const auto count = parse_count(text)) require(std::to_string(*count) == text, "a count reads back");
  return 0;
}
