#include <fmt/format.h>

#include <set>
#include <sstream>

#include "base/text.h"
#include "config/settings.h"
#include "fixture.h"
#include "support/catch.h"
#include "support/process.h"

using namespace drover;
namespace fs = std::filesystem;

namespace {

constexpr auto npos = std::string::npos;
const std::vector<std::string> kNone;

fs::path in_source(const fs::path& path) { return DROVER_SOURCE_DIR / path; }

std::vector<std::string> lines_of(const fs::path& file) {
  std::istringstream text(test::read_file(file));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

/// The names in the first column of each table that is headed `Key` and then `Default` or `On a listener`.
std::set<std::string> documented_keys() {
  std::set<std::string> keys;
  bool is_key_table = false;
  for (const auto& line : lines_of(in_source("docs/configuration.md"))) {
    is_key_table = line.starts_with("| Key | Default") || line.starts_with("| Key | On a listener") ||
                   (is_key_table && !line.empty());
    if (!is_key_table) continue;
    std::istringstream cell(line.substr(0, line.find('|', 1)));
    for (std::string skipped, key; std::getline(cell, skipped, '`') && std::getline(cell, key, '`');) keys.insert(key);
  }
  return keys;
}

/// A `yaml` block is a whole configuration if it has a top-level `redis` key. Others are fragments, or not Drover's.
std::vector<std::string> examples_in(const fs::path& page) {
  std::vector<std::string> examples;
  std::optional<std::string> block;
  for (const auto& line : lines_of(page)) {
    if (line.starts_with("```")) {
      if (block && block->find("\nredis:") != npos) examples.push_back(*block);
      block = line == "```yaml" ? std::optional<std::string>("") : std::nullopt;
    } else if (block) {
      *block += '\n' + line;
    }
  }
  return examples;
}

/// Every file exists, and so does every variable that has no default.
std::vector<std::string> problems_of_example(const std::string& yaml) {
  const auto stand_in = [](const std::string& name) -> std::string {
    if (lowered(name).find("url") == npos) return "example";
    return lowered(name).find("redis") == npos ? "postgres://db/example" : "redis://cache";
  };
  const auto variable = [&](const std::string& name) {
    return yaml.find("${" + name + "}") == npos ? std::nullopt : std::optional(stand_in(name));
  };
  const auto read = [&](const fs::path& path) { return Result(path == "/example" ? yaml : stand_in(path)); };
  return load_config("/example", {variable, read}).problems;
}

}  // namespace

TEST_CASE("the manual has every key, and no other") {
  auto documented = documented_keys();
  std::set<std::string> sections;
  for (const auto& setting : config::settings()) sections.emplace(setting.section);
  for (const auto& setting : config::settings()) {
    const auto name =
        setting.section.empty() ? std::string(setting.key) : fmt::format("{}.{}", setting.section, setting.key);
    CAPTURE(name);
    CHECK((documented.erase(name) == 1 || sections.contains(name)));
  }
  CAPTURE(documented);
  CHECK(documented.empty());
}

TEST_CASE("every example in the manual loads") {
  std::vector<fs::path> pages{in_source("README.md")};
  for (const auto& entry : fs::recursive_directory_iterator(in_source("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry);
  }
  int count = 0;
  for (const auto& page : pages) {
    for (const auto& yaml : examples_in(page)) {
      CAPTURE(page, yaml);
      CHECK(problems_of_example(yaml) == kNone);
      ++count;
    }
  }
  CHECK(count >= 3);
}

TEST_CASE("every configuration in config/ loads") {
  for (const auto& entry : fs::directory_iterator(in_source("config"))) {
    if (entry.path().extension() != ".yaml") continue;
    CAPTURE(entry.path());
    CHECK(problems_of_example(test::read_file(entry)) == kNone);
  }
}
