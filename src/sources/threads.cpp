#include "sources/threads.h"

#include <openssl/crypto.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <limits>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

namespace drover::sources {
namespace {

struct Census {
  std::mutex mutex;
  std::condition_variable changed;
  int threads = 0;

  void count(int change) {
    const std::lock_guard lock(mutex);
    threads += change;
    changed.notify_all();
  }
};

/// At exit, gives the threads a moment to cancel their queries and close their connections.
struct Farewell {
  // A thread that outstays the moment must not find OpenSSL torn down.
  Farewell() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }
  ~Farewell() {
    std::unique_lock lock(census->mutex);
    census->changed.wait_for(lock, 250ms, [this] { return census->threads == 0; });
  }

  std::shared_ptr<Census> census = std::make_shared<Census>();
};

/// A driver's TLS may write to a closed socket.
void block_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

bool spawn(std::function<void()> work) {
  static const Farewell farewell;
  farewell.census->count(1);
  try {
    std::thread([census = farewell.census, work = std::move(work)]() mutable {
      block_sigpipe();
      work();
      work = nullptr;
      census->count(-1);
    }).detach();
    return true;
  } catch (const std::system_error&) {
    farewell.census->count(-1);
    return false;
  }
}

// Should descriptors have run out, `poll` ignores the -1, and waits last until their deadline.
StopSignal::StopSignal() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

StopSignal::~StopSignal() { ::close(descriptor_); }

void StopSignal::raise() {
  raised_ = true;
  ::eventfd_write(descriptor_, 1);
}

Millis Patience::left() const {
  return std::clamp(std::chrono::ceil<Millis>(deadline - Clock::now()), 1ms, Millis{std::numeric_limits<int>::max()});
}

int Patience::wait(int socket, int events) const {
  std::array<pollfd, 2> watched{
      {{socket, static_cast<short>(events), 0}, {stop != nullptr ? stop->descriptor() : -1, POLLIN, 0}}};
  while (!over()) {
    ::poll(watched.data(), watched.size(), static_cast<int>(left().count()));
    if (watched[0].revents != 0) return watched[0].revents;
  }
  return 0;
}

}  // namespace drover::sources
