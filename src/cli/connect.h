#pragma once

#include <memory>
#include <string>

#include "config/config.h"

/// What `--connect` adds to a subcommand. Each prints its findings, and returns the process's exit status.
namespace drover::cli {

int check_connections(const std::shared_ptr<const Config>& config);
int explain_connected(const std::shared_ptr<const Config>& config, const std::shared_ptr<const RouteConfig>& route,
                      const std::string& key);

}  // namespace drover::cli
