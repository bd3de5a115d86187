#include "report/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

namespace drover::bench {
namespace {

constexpr int kWidth = 880;
constexpr int kMargin = 24;
constexpr int kHeader = 76;
constexpr int kColumns = 2;
constexpr int kPanelWidth = (kWidth - 2 * kMargin) / kColumns;
constexpr int kLabelWidth = 140;
constexpr int kLongestBar = 190;
constexpr int kRow = 24;

std::string text(double x, int y, std::string_view attributes, std::string content) {
  boost::replace_all(content, "&", "&amp;");
  boost::replace_all(content, "<", "&lt;");
  return fmt::format("<text x='{:.0f}' y='{}' {}>{}</text>\n", x, y, attributes, content);
}

std::string draw(const Panel& panel, int left, int top) {
  double largest = 0;
  for (const auto& bar : panel.bars) largest = std::max(largest, bar.value + bar.extra);
  const double scale = largest > 0 ? kLongestBar / largest : 0;
  const int axis = left + kLabelWidth;
  auto svg = text(left, top + 14, "font-weight='bold'", panel.title);
  for (const auto& bar : panel.bars) {
    top += kRow;
    const std::string_view colour = bar.label.starts_with("Drover") ? "#0b7a5c" : "#6e7781";
    const double length = std::max((bar.value + bar.extra) * scale, 1.5);
    for (const auto& [width, opacity] : {std::pair{length, 0.35}, {length - bar.extra * scale, 1.0}}) {
      svg += fmt::format("<rect x='{}' y='{}' width='{:.1f}' height='17' fill='{}' opacity='{}'/>\n", axis, top + 2,
                         width, colour, opacity);
    }
    svg += text(axis - 8, top + 15, "text-anchor='end'", bar.label);
    svg += text(axis + length + 6, top + 15, "", panel.unit(bar.value + bar.extra));
  }
  return svg;
}

}  // namespace

std::string to_svg(const Plot& plot) {
  auto body = text(kMargin, 34, "font-size='18' font-weight='bold'", plot.title) +
              text(kMargin, 56, "fill='#57606a'", plot.subtitle);
  int top = kHeader;
  int bottom = top;
  for (int index = 0; const auto& panel : plot.panels) {
    const int column = index++ % kColumns;
    if (column == 0) top = bottom;
    body += draw(panel, kMargin + column * kPanelWidth, top);
    bottom = std::max(bottom, top + kRow * (static_cast<int>(panel.bars.size()) + 2));
  }
  // The white ground keeps the plot readable on a dark page.
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' fill='#1f2328' "
      "font-family='Helvetica, Arial, sans-serif' font-size='13'>\n"
      "<rect width='{0}' height='{1}' rx='8' fill='white'/>\n{2}</svg>\n",
      kWidth, bottom, body);
}

}  // namespace drover::bench
