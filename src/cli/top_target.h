#pragma once

#include "config/config.h"

namespace drover::cli {

/// How `drover top` reaches, from the same host, a Drover that runs with `config`.
RedisServer top_target(const Config& config);

}  // namespace drover::cli
