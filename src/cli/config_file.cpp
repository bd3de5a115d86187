#include "cli/config_file.h"

#include <fmt/format.h>

#include "config/load.h"

namespace drover::cli {

std::shared_ptr<const Config> read_config(const std::filesystem::path& file) {
  const auto loaded = load_config(file);
  for (const auto& problem : loaded.problems) fmt::print(stderr, "{}\n", problem);
  return loaded.config;
}

}  // namespace drover::cli
