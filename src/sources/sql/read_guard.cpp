#include "sources/sql/read_guard.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "sources/threads.h"

namespace drover::sources {
namespace {

std::size_t bytes_received(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_received;
}

}  // namespace

struct ReadGuard::State {
  /// False once there is nothing more to watch.
  bool check() {
    const std::lock_guard lock(mutex);
    if (socket < 0) return false;
    tripped = bytes_received(socket) > most;
    if (tripped) ::shutdown(socket, SHUT_RDWR);
    return !tripped;
  }

  int socket = -1;  // a duplicate, since the reader may close its own
  std::size_t most = 0;
  bool tripped = false;
  std::mutex mutex;
};

ReadGuard::ReadGuard(int socket, std::size_t limit) : state_(std::make_shared<State>()) {
  state_->socket = ::fcntl(socket, F_DUPFD_CLOEXEC, 0);
  state_->most = bytes_received(socket) + limit;
  std::ignore = spawn([state = state_] {
    while (state->check()) std::this_thread::sleep_for(1ms);
  });
}

ReadGuard::~ReadGuard() {
  const std::lock_guard lock(state_->mutex);
  ::close(std::exchange(state_->socket, -1));
}

bool ReadGuard::tripped() const {
  const std::lock_guard lock(state_->mutex);
  return state_->tripped;
}

}  // namespace drover::sources
