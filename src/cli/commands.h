#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

/// The subcommands. Each returns the process's exit status.
namespace drover::cli {

int serve(const std::filesystem::path& config_file);
int check(const std::filesystem::path& config_file, bool connect);
int explain(const std::filesystem::path& config_file, const std::string& key, std::optional<int> db, bool connect);
/// `rate` is in keys a second; 0 is unlimited.
int warm(const std::filesystem::path& config_file, std::size_t rate);

struct TopOptions {
  std::optional<std::filesystem::path> config_file;  // gives the listener and Drover's own credentials
  std::optional<std::string> url;                    // a redis:// or rediss:// URL of the listener
  bool once = false;                                 // print one frame as plain text
};
int top(const TopOptions& options);

}  // namespace drover::cli
