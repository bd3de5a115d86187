#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "config/config.h"

namespace drover {

struct LoadedConfig {
  std::shared_ptr<const Config> config;      // null if there are problems
  std::vector<std::string> problems;         // each `FILE:LINE: key: what is wrong, and the mend`
  std::vector<std::filesystem::path> files;  // every file that was read or tried, the config itself first
};

LoadedConfig load_config(const std::filesystem::path& file);

}  // namespace drover
