#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "load/keys.h"
#include "stage/contest.h"
#include "stage/options.h"
#include "support/fleet.h"

namespace drover::bench {

constexpr const char* kDirect = "Redis directly";
constexpr const char* kTwemproxy = "twemproxy";
constexpr const char* kDrover = "Drover";

/// Every key of the benchmark starts with `bench:`. Only the first kind has a route.
constexpr const char* kRouted = "bench:item:";
constexpr const char* kUnrouted = "bench:key:";

/// One Redis, and the proxies in front of it.
class Stage {
 public:
  /// With `other`, the Redis is that proxy's, which must be empty and is left so.
  explicit Stage(std::optional<OtherProxy> other = {}, test::Flags redis_flags = {});
  ~Stage() noexcept(false);

  test::Client redis() const { return test::Client(port_); }
  test::Origin& origin() { return fleet_.origin; }
  void fill(const Keys& keys) const { bench::fill({port_}, keys); }
  /// Deletes the benchmark's keys.
  void clear() const;

  Contender direct() const { return {.name = kDirect, .endpoint = {port_}, .redis = {pid_}}; }
  /// Redis itself, HAProxy, twemproxy and the other proxy.
  std::vector<Contender> peers();
  /// Settings are the defaults, but for a long source timeout. The route loads from the origin's `/items/{id}`.
  Contender drover(const std::string& name = kDrover, const test::Setup& changes = {});

 private:
  Contender start(const std::string& name, std::uint16_t port, const std::vector<std::string>& command);

  std::optional<OtherProxy> other_;
  std::optional<test::Redis> own_redis_;
  std::uint16_t port_;
  pid_t pid_;
  test::TempDir folder_;
  std::deque<test::Process> peers_;
  test::Fleet fleet_;
};

}  // namespace drover::bench
