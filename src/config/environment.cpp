#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "config/load.h"

namespace drover {
namespace {

constexpr std::size_t kMaxFileSize = 4 * kMiB;

std::optional<std::string> variable_of_process(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

Result<std::string> read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::array<char, 16 * kKiB> chunk{};
  while (file && content.size() <= kMaxFileSize) {
    file.read(chunk.data(), chunk.size());
    content.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (content.size() > kMaxFileSize) return Failed{fmt::format("it is larger than {}MiB", kMaxFileSize / kMiB)};
  if (!file.eof()) return Failed{std::generic_category().message(errno)};
  return content;
}

}  // namespace

Environment Environment::of_process() { return {variable_of_process, read_file}; }

}  // namespace drover
