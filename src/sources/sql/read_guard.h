#pragma once

#include <cstddef>
#include <memory>

namespace drover::sources {

/// While it lives, shuts a TCP socket down once `limit` more bytes have arrived.
///
/// libpq buffers a row of any size, and does not return while the server keeps up, so only another thread can stop it.
class ReadGuard {
 public:
  ReadGuard(int socket, std::size_t limit);
  ~ReadGuard();
  ReadGuard(const ReadGuard&) = delete;
  ReadGuard& operator=(const ReadGuard&) = delete;

  bool tripped() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace drover::sources
