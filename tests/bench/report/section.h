#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/plot.h"
#include "report/units.h"

namespace drover::bench {

using Row = std::vector<std::string>;
/// Its first row is the heading.
using Table = std::vector<Row>;

std::string to_markdown(const Table& table);

enum class Bound { at_least, at_most };

struct Target {
  std::string figure;
  double measured = 0;
  Unit unit;
  Bound bound;
  double must = 0;
  std::optional<double> goal;

  bool reaches(double level) const { return bound == Bound::at_least ? measured >= level : measured <= level; }
};

/// For the cost of a unit of work at ten times the size, to that at the usual size. `baseline` is the same for
/// Redis alone: more connections cost any server more, in the kernel and the processor's caches.
inline Target growth_target(const std::string& work, double growth, double baseline = 1) {
  return {"Growth: " + work, growth, as_ratio, Bound::at_most, 1.5 * std::max(baseline, 1.0)};
}

/// What one group of the benchmark found.
struct Section {
  std::vector<Target> targets;
  std::vector<Table> tables;
  std::vector<Plot> plots;

  /// The targets, then the tables.
  std::string markdown() const;
};

/// Replaces what stands between `<!-- bench:NAME -->` and `<!-- /bench -->` in the Markdown file `page`.
void replace_between_markers(const std::filesystem::path& page, const std::string& name, const std::string& text);

/// Puts the section between its markers, and its plots in the folder `plots` beside the page.
void write_section(const std::filesystem::path& page, const std::string& name, const Section& section);

}  // namespace drover::bench
