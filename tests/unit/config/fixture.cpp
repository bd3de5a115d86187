#include "fixture.h"

#include <stdexcept>

namespace drover::test {
namespace {
constexpr std::string_view kFile = "/etc/drover/d.yaml";
}

LoadedConfig load(const std::string& yaml, Strings files, const Strings& variables) {
  files.emplace(kFile, yaml);
  const auto variable = [&](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
  const auto read = [&](const std::filesystem::path& path) -> Result<std::string> {
    if (files.contains(path)) return files.at(path);
    return Failed{"no such file"};
  };
  return load_config(kFile, {variable, read});
}

Config valid(const std::string& yaml, const Strings& files, const Strings& variables) {
  const auto loaded = load(yaml, files, variables);
  if (loaded.config == nullptr) throw std::runtime_error(problems_of(yaml, files, variables));
  return *loaded.config;
}

std::string problems_of(const std::string& yaml, const Strings& files, const Strings& variables) {
  std::string text;
  for (const auto& problem : load(yaml, files, variables).problems) text += problem.substr(kFile.size() + 1) + '\n';
  return text;
}

}  // namespace drover::test
