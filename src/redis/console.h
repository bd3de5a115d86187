#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/config.h"
#include "redis/reply.h"

namespace drover {

class Connection;
class Loop;

/// A blocking conversation with one server, for the command line. It reconnects when it has to.
class Console {
 public:
  /// Fails if the server cannot be reached or refuses the credentials.
  static Result<std::unique_ptr<Console>> open(const RedisServer& server);
  Console();
  ~Console();

  Reply call(const std::vector<std::string>& args);

 private:
  std::unique_ptr<Loop> loop_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace drover
