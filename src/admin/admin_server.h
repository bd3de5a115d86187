#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/result.h"
#include "config/config.h"

namespace drover {

class Loop;

/// Serves `/live`, `/ready` and `/metrics` until it is destroyed. Use and destroy it on the one thread that runs its
/// loop, or while none does; `live` and `ready` are called there too.
class AdminServer {
 public:
  /// One more closes the oldest, so that idle connections cannot keep a probe out.
  static constexpr std::size_t kMaxConnections = 32;

  static Result<std::unique_ptr<AdminServer>> open(Loop& loop, const Address& address, std::function<bool()> live,
                                                   std::function<bool()> ready);

  class Service;
  explicit AdminServer(std::shared_ptr<Service> service) : service_(std::move(service)) {}
  ~AdminServer();
  AdminServer(const AdminServer&) = delete;
  AdminServer& operator=(const AdminServer&) = delete;

 private:
  std::shared_ptr<Service> service_;
};

}  // namespace drover
