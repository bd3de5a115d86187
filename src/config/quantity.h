#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

/// Numbers as people write them. A failure's reason continues a sentence about the text: `"30" needs a unit`.
namespace drover::config {

/// `250ms`, `1.5s`, `1h30m`, `7d`.
Result<Millis> parse_duration(std::string_view text);
/// `512B`, `64MiB`, `64Mi`, `1.5GB`.
Result<std::size_t> parse_size(std::string_view text);
/// `10%` is 0.1.
Result<double> parse_percentage(std::string_view text);
Result<std::size_t> parse_count(std::string_view text);

}  // namespace drover::config
