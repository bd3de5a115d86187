#include "support/process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace drover::test {
namespace {

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

bool bind_to(int fd, std::uint16_t port) {
  const auto address = loopback(port);
  return ::bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

std::uint16_t free_port() {
  // Below the ephemeral range, so that no outgoing connection takes it. The UDP socket, kept open, is the claim.
  constexpr int kFirst = 10000;
  constexpr int kCount = 20000;
  static int next = ::getpid() * 613;
  for (int tries = 0; tries < kCount; ++tries) {
    const auto port = static_cast<std::uint16_t>(kFirst + static_cast<unsigned>(next++) % kCount);
    const int claim = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool free = bind_to(claim, port) && bind_to(probe, port);
    ::close(probe);
    if (free) return port;
    ::close(claim);
  }
  throw std::runtime_error("no free port");
}

void until(std::string_view what, const std::function<bool()>& holds, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("timed out until " + std::string(what));
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

bool listens(std::uint16_t port) {
  const int fd = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const auto address = loopback(port);
  const bool connected = ::connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  ::close(fd);
  return connected;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(content).str();
}

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "drover-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::string& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

Process::Process(const std::vector<std::string>& command, std::filesystem::path log) : log_(std::move(log)) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const auto& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  const std::string missing = "cannot run " + command.front() + "\n";
  const int out = ::open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  pid_ = ::fork();
  if (pid_ == 0) {
    // A crashed test leaves no server behind. The signal comes when the starting thread ends.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
    ::dup2(out, STDOUT_FILENO);
    ::dup2(out, STDERR_FILENO);
    ::close_range(3, ~0U, 0);
    ::execvp(argv[0], argv.data());
    ::_exit(::write(STDERR_FILENO, missing.data(), missing.size()) < 0 ? 126 : 127);
  }
  ::close(out);
  if (pid_ < 0) throw std::runtime_error(missing);
}

Process::~Process() { kill(); }

void Process::reap(int options) {
  int status = 0;
  if (status_ < 0 && ::waitpid(pid_, &status, options) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

bool Process::running() {
  reap(WNOHANG);
  return status_ < 0;
}

void Process::signal(int number) const {
  if (status_ < 0) ::kill(pid_, number);
}

int Process::wait() {
  reap(0);
  return status_;
}

void Process::kill() {
  signal(SIGKILL);
  reap(0);
}

void Process::wait_until_listening(std::uint16_t port) {
  until("port " + std::to_string(port) + " is served", [&] {
    if (!running()) throw std::runtime_error("exited at start: " + output());
    return listens(port);
  });
}

Finished run(const std::vector<std::string>& command) {
  const TempDir folder;
  Process process(command, folder.path() / "output");
  const int status = process.wait();
  return {status, process.output()};
}

}  // namespace drover::test
