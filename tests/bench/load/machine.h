#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace drover::bench {

/// Time on a CPU, over all the threads that the process has now, by the scheduler's own count.
double cpu_seconds(pid_t pid);
double resident_bytes(pid_t pid);
double peak_resident_bytes(pid_t pid);

/// Processor, cores, memory and kernel.
std::string describe_machine();

/// The rest of the first line that starts with `name`, without the colon and blanks that follow the name.
std::string field(std::string_view lines, std::string_view name);

/// Raises the limit on open files as far as it goes, for child processes too, and returns how many of the `wanted`
/// connections fit within it.
std::size_t connections_allowed(std::size_t wanted);

enum class Cores { one, all };

/// Sets the cores of this thread, and so of the processes that it starts, for as long as it lives.
class Pinned {
 public:
  explicit Pinned(Cores cores);
  ~Pinned();
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 private:
  cpu_set_t before_;
};

/// Turns Ctrl-C and its like into a flag, so that destructors stop the servers and remove their files.
void catch_interrupts();
bool interrupted();
void stop_if_interrupted();

}  // namespace drover::bench
