#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "config/load.h"

namespace drover::config {

/// Replaces `${VAR}` and `${VAR:-default}`, once. `$${VAR}` is the text `${VAR}`.
Result<std::string> expand_variables(std::string_view text, const Environment& environment);

}  // namespace drover::config
