#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <tuple>

#include "config/load.h"
#include "proxy/server.h"

namespace drover::cli {

/// Keeps a running server in step with its configuration file, and with every secret and certificate that it names.
class Reloader {
 public:
  explicit Reloader(std::filesystem::path file) : file_(std::move(file)) {}

  /// Reads the files, and remembers how they looked.
  LoadedConfig load();
  void attach(Server& server, std::shared_ptr<const Config> config);
  const Config& config() const { return *config_; }

  void reload();
  /// Reloads once the files have changed and then stayed the same from one call to the next, so that a
  /// half-written one is not taken up.
  void poll();

 private:
  /// Device, inode, size and change time, after following links: Kubernetes swaps a link to update a volume.
  using Stamp = std::tuple<std::uint64_t, std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;
  using Stamps = std::map<std::filesystem::path, Stamp>;

  static Stamp stamp(const std::filesystem::path& file);
  Stamps stamps() const;

  std::filesystem::path file_;
  Server* server_ = nullptr;
  std::shared_ptr<const Config> config_;
  Stamps loaded_{{file_, {}}};
  Stamps last_seen_;
};

}  // namespace drover::cli
