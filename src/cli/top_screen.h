#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "cli/top_table.h"
#include "telemetry/report.h"

namespace drover::cli {

struct ScreenSize {
  std::size_t columns = 0;
  std::size_t lines = 0;
};

/// One frame of `drover top`. Rates, ratios and latencies cover the time between the two reports.
std::vector<Line> render_top(std::string_view server, const activity::Report& before, const activity::Report& now,
                             ScreenSize size);

}  // namespace drover::cli
