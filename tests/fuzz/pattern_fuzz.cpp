// The first line is a key; each further line is a pattern.

#include <vector>

#include "fuzz.h"
#include "routing/router.h"

using namespace drover;
using fuzz::require;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto input = fuzz::as_text(data, size);
  const auto key = fuzz::take_line(input);
  Router router;
  std::vector<KeyPattern> patterns;
  std::size_t first = Router::kNone;
  while (!input.empty() && patterns.size() < 16) {
    const auto pattern = KeyPattern::parse(fuzz::take_line(input));
    if (!pattern) continue;
    const auto captures = pattern->capture(key);
    require(captures.has_value() == pattern->matches(key), "capture agrees with matches");
    if (captures) {
      require(pattern->key_for(*captures) == key, "the captures give the key back");
      for (const auto& earlier : patterns)
        require(!earlier.covers(*pattern) || earlier.matches(key), "covers is sound");
      if (first == Router::kNone) first = patterns.size();
    }
    router.add(*pattern, 0);
    patterns.push_back(*pattern);
  }
  require(router.match(0, key) == first, "the router finds the first match");
  return 0;
}
