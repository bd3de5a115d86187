#include "cli/top_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "base/text.h"

namespace drover::cli {
namespace {

constexpr std::string_view kGap = "  ";
constexpr std::size_t kFigureWidth = 5;  // so that columns stay put as figures change
constexpr std::size_t kNarrowestName = 12;
constexpr std::size_t kFrameLines = 2;  // the blank line and the headings

using Cells = std::vector<std::string>;

/// The width of each column that fits: the widest name shrinks first, then columns go from the right.
std::vector<std::size_t> fit(const std::vector<Cells>& grid, std::size_t names, std::size_t columns) {
  std::vector widths(grid.front().size(), kFigureWidth);
  for (const auto& cells : grid) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  while (std::reduce(widths.begin(), widths.end()) + (widths.size() - 1) * kGap.size() > columns) {
    const auto widest = std::ranges::max_element(std::span{widths}.first(std::min(names, widths.size())));
    if (*widest > kNarrowestName || widths.size() == 1) {
      --*widest;
    } else {
      widths.pop_back();
    }
  }
  return widths;
}

/// Cuts the middle, since keys often differ only in their ends.
std::string shorten(const std::string& text, std::size_t width) {
  if (text.size() <= width || width < 3) return text.substr(0, width);
  const auto tail = (width - 1) / 2;
  return text.substr(0, width - 1 - tail) + "~" + text.substr(text.size() - tail);
}

void append(std::vector<Line>& screen, const Table& table, std::size_t rows, std::size_t columns) {
  std::vector<Cells> grid{Cells{table.headings.begin(), table.headings.end()}};
  for (const auto& row : std::span{table.rows}.first(rows)) {
    auto& cells = grid.emplace_back();
    for (const auto& cell : row.cells) cells.push_back(printable(cell, cell.size()));
  }
  const auto widths = fit(grid, table.names, columns);

  screen.emplace_back();
  for (std::size_t row = 0; row < grid.size(); ++row) {
    auto& line = screen.emplace_back();
    if (row == 0) line.style = Line::Style::heading;
    if (row > 0 && table.rows[row - 1].alarm) line.style = Line::Style::alarm;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (i > 0) line.text += kGap;
      line.text += i < table.names ? fmt::format("{:<{}}", shorten(grid[row][i], widths[i]), widths[i])
                                   : fmt::format("{:>{}}", grid[row][i], widths[i]);
    }
  }
}

/// Deals out lines a row at a time. A table pays for its frame with its first row.
std::vector<std::size_t> share(const std::vector<Table>& tables, std::size_t lines) {
  std::vector<std::size_t> rows(tables.size());
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const auto cost = rows[i] == 0 ? kFrameLines + 1 : 1;
      if (rows[i] == tables[i].rows.size() || cost > lines) continue;
      lines -= cost;
      ++rows[i];
      dealt = true;
    }
  }
  return rows;
}

}  // namespace

std::vector<Line> lay_out(const std::vector<Table>& tables, std::size_t columns, std::size_t lines) {
  const auto rows = share(tables, lines);
  std::vector<Line> screen;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (rows[i] > 0) append(screen, tables[i], rows[i], columns);
  }
  return screen;
}

}  // namespace drover::cli
