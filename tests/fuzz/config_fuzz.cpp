#include <algorithm>

#include "config/load.h"
#include "fuzz.h"

using namespace drover;
using fuzz::require;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::filesystem::path file = "/etc/drover.yaml";
  const Environment environment{
      [](const std::string& name) { return name.size() > 1 ? std::optional(name) : std::nullopt; },
      [&](const std::filesystem::path& path) {
        return Result(std::string(path == file ? fuzz::as_text(data, size) : "secret"));
      }};
  const auto loaded = load_config(file, environment);
  require((loaded.config != nullptr) == loaded.problems.empty(), "there is a configuration or a problem");
  for (const auto& problem : loaded.problems) {
    require(std::ranges::all_of(problem, [](char c) { return c >= ' ' && c <= '~'; }),
            "a problem is one printable line");
  }
  return 0;
}
