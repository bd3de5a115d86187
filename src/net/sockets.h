#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/result.h"
#include "config/config.h"
#include "net/loop.h"

namespace drover {

/// Resolves `address` anew, and tries each of its endpoints, each for a share of `timeout`. Yields a non-blocking
/// descriptor, never from inside the call.
void connect(Loop& loop, const Address& address, Millis timeout, std::function<void(Result<int>)> done);

Address local_address(int fd);
Address peer_address(int fd);

/// Accepts connections on every address of a host, or on a Unix socket, until it is destroyed.
class Listener {
 public:
  static Result<std::unique_ptr<Listener>> open(Loop& loop, const Address& address,
                                                const std::function<void(int fd)>& accepted);
  ~Listener();

 private:
  class Acceptor;

  std::vector<std::shared_ptr<Acceptor>> acceptors_;
  std::string path_;
};

}  // namespace drover
