#pragma once

#include <filesystem>
#include <memory>

#include "config/config.h"

namespace drover::cli {

/// Null, after printing every problem to standard error, if the file is not a valid configuration.
std::shared_ptr<const Config> read_config(const std::filesystem::path& file);

}  // namespace drover::cli
