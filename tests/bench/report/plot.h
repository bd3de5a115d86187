#pragma once

#include <string>
#include <vector>

#include "report/units.h"

namespace drover::bench {

struct Bar {
  std::string label;  // one that starts with "Drover" is drawn in colour
  double value = 0;
  double extra = 0;  // drawn paler, after `value`
};

/// Bars on one linear scale that starts at zero.
struct Panel {
  std::string title;
  Unit unit;
  std::vector<Bar> bars;
};

struct Plot {
  std::string name;  // of the file, without ".svg"
  std::string title;
  std::string subtitle;
  std::vector<Panel> panels;
};

std::string to_svg(const Plot& plot);

}  // namespace drover::bench
