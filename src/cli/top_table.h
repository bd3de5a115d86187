#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace drover::cli {

struct Line {
  enum class Style { plain, heading, alarm };

  std::string text;  // printable ASCII, so one byte is one cell
  Style style = Style::plain;
};

/// Names to the left, which give way on a narrow screen, and figures to their right.
struct Table {
  struct Row {
    std::vector<std::string> cells;  // any bytes
    bool alarm = false;
  };

  std::size_t names = 1;  // how many of the columns
  std::vector<std::string_view> headings;
  std::vector<Row> rows;
};

/// Every table, under a blank line each, sharing out the lines. Rows are dropped from the end.
std::vector<Line> lay_out(const std::vector<Table>& tables, std::size_t columns, std::size_t lines);

}  // namespace drover::cli
