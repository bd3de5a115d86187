#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/config.h"

namespace drover {

struct LoadedConfig {
  std::shared_ptr<const Config> config;      // null if there are problems
  std::vector<std::string> problems;         // each `FILE:LINE: key: what is wrong, and the mend`
  std::vector<std::filesystem::path> files;  // every file that was read or tried, the config itself first
};

/// All that a configuration can see of its surroundings.
struct Environment {
  std::function<std::optional<std::string>(const std::string&)> variable;
  std::function<Result<std::string>(const std::filesystem::path&)> read;

  static Environment of_process();
};

LoadedConfig load_config(const std::filesystem::path& file, const Environment& environment = Environment::of_process());

}  // namespace drover
