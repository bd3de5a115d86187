#include "load/machine.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "support/process.h"

namespace drover::bench {
namespace {

std::atomic<bool> signalled = false;

double kib_field(const std::string& file, std::string_view name) {
  const auto text = field(test::read_file(file), name);
  if (text.empty()) throw std::runtime_error(fmt::format("no {} in {}: has the process gone?", name, file));
  return std::stod(text) * 1024;
}

cpu_set_t current_cores() {
  cpu_set_t cores;
  ::sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

}  // namespace

double cpu_seconds(pid_t pid) {
  double nanoseconds = 0;
  for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid))) {
    nanoseconds += std::strtod(test::read_file(thread.path() / "schedstat").c_str(), nullptr);
  }
  return nanoseconds / 1e9;
}

double resident_bytes(pid_t pid) { return kib_field(fmt::format("/proc/{}/status", pid), "VmRSS"); }

double peak_resident_bytes(pid_t pid) { return kib_field(fmt::format("/proc/{}/status", pid), "VmHWM"); }

std::string describe_machine() {
  utsname system{};
  ::uname(&system);
  return fmt::format("{} ({}), {} cores, {:.0f} GiB, Linux {}", field(test::read_file("/proc/cpuinfo"), "model name"),
                     system.machine, std::thread::hardware_concurrency(),
                     kib_field("/proc/meminfo", "MemTotal") / (1 << 30), std::strtok(system.release, "-"));
}

std::string field(std::string_view lines, std::string_view name) {
  std::istringstream stream{std::string(lines)};
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(name)) continue;
    return line.substr(std::min(line.find_first_not_of(": \t", name.size()), line.size()));
  }
  return "";
}

std::size_t connections_allowed(std::size_t wanted) {
  constexpr rlim_t kOtherFiles = 150;  // Drover keeps 128 for itself
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur < kOtherFiles + 10) {
    throw std::runtime_error(fmt::format("a limit of {} open files is too low: see ulimit -Hn", limit.rlim_cur));
  }
  return std::min<std::size_t>(wanted, limit.rlim_cur - kOtherFiles);
}

Pinned::Pinned(Cores cores) : before_(current_cores()) {
  static const cpu_set_t at_start = before_;
  cpu_set_t chosen = at_start;
  for (int core = 0; cores == Cores::one && CPU_COUNT(&chosen) > 1; ++core) CPU_CLR(core, &chosen);
  ::sched_setaffinity(0, sizeof chosen, &chosen);
}

Pinned::~Pinned() { ::sched_setaffinity(0, sizeof before_, &before_); }

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(number, [](int) { signalled = true; });
}

bool interrupted() { return signalled; }

void stop_if_interrupted() {
  if (interrupted()) throw std::runtime_error("interrupted");
}

}  // namespace drover::bench
