#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace drover::test {

/// A loopback port that nothing listens on, and that no other test program is handed while this one runs.
std::uint16_t free_port();

/// Waits for a condition that no event announces. Throws, naming `what`, once `limit` has passed.
void until(std::string_view what, const std::function<bool()>& holds,
           std::chrono::milliseconds limit = std::chrono::seconds{20});

bool listens(std::uint16_t port);

std::string read_file(const std::filesystem::path& path);

/// A scratch folder, removed with everything in it.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// A child process, found on PATH, with its output in `log`. It is killed with this object.
class Process {
 public:
  Process(const std::vector<std::string>& command, std::filesystem::path log);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  std::string output() const { return read_file(log_); }
  bool running();
  void signal(int number) const;
  /// The exit status, or 128 plus the signal that ended it.
  int wait();
  void kill();
  /// Throws with the process's output if it exits first.
  void wait_until_listening(std::uint16_t port);

 private:
  void reap(int options);

  std::filesystem::path log_;
  pid_t pid_ = 0;
  int status_ = -1;
};

struct Finished {
  int status;
  std::string output;
};

Finished run(const std::vector<std::string>& command);

}  // namespace drover::test
