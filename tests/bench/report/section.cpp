#include "report/section.h"

#include <fmt/format.h>
#include <fmt/os.h>

#include <algorithm>
#include <stdexcept>

#include "support/process.h"

namespace drover::bench {
namespace {

Row row_of(const Target& target) {
  const std::string sign = target.bound == Bound::at_least ? "≥ " : "≤ ";
  const bool at_goal = target.goal && target.reaches(*target.goal);
  const char* verdict = at_goal ? "goal met" : target.reaches(target.must) ? "met" : "**missed**";
  return {target.figure, target.unit(target.measured), sign + target.unit(target.must),
          target.goal ? sign + target.unit(*target.goal) : "", verdict};
}

std::size_t code_points(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

void save(const std::filesystem::path& path, const std::string& content) {
  fmt::output_file(path.string(), fmt::file::WRONLY | fmt::file::CREATE | fmt::file::TRUNC).print("{}", content);
}

}  // namespace

std::string to_markdown(const Table& table) {
  std::vector<std::size_t> widths(table.front().size(), 3);
  for (const auto& row : table) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], code_points(row.at(i)));
  }
  std::string text;
  for (const auto& row : table) {
    for (std::size_t i = 0; i < widths.size(); ++i) text += fmt::format("| {:<{}} ", row[i], widths[i]);
    text += "|\n";
    if (&row != &table.front()) continue;
    for (const auto width : widths) text += fmt::format("| {:-<{}} ", "", width);
    text += "|\n";
  }
  return text + "\n";
}

std::string Section::markdown() const {
  Table verdicts{{"Figure", "Measured", "Target", "Goal", "Result"}};
  for (const auto& target : targets) verdicts.push_back(row_of(target));
  auto text = to_markdown(verdicts);
  for (const auto& table : tables) text += to_markdown(table);
  return text;
}

void replace_between_markers(const std::filesystem::path& page, const std::string& name, const std::string& text) {
  auto content = test::read_file(page);
  const auto opening = fmt::format("<!-- bench:{} -->", name);
  const auto begin = content.find(opening);
  const auto end = content.find("<!-- /bench -->", begin);
  if (end == std::string::npos) throw std::runtime_error(fmt::format("{} has no {}", page.string(), opening));
  save(page, content.replace(begin, end - begin, opening + "\n\n" + text));
}

void write_section(const std::filesystem::path& page, const std::string& name, const Section& section) {
  std::string images;
  for (const auto& plot : section.plots) {
    const auto file = fmt::format("plots/{}.svg", plot.name);
    std::filesystem::create_directories(page.parent_path() / "plots");
    save(page.parent_path() / file, to_svg(plot));
    images += fmt::format("![{}]({})\n\n", plot.title, file);
  }
  replace_between_markers(page, name, images + section.markdown());
}

}  // namespace drover::bench
