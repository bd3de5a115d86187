#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/drover.h"
#include "support/origin.h"
#include "support/redis.h"

namespace drover::test {

/// Configuration keys, and their values in YAML's flow style. An empty value leaves the key out.
using Settings = std::map<std::string, std::string>;

/// Changes to the usual configuration, whose one route loads `item:{id}` from the origin's `/items/{id}`. Its source
/// timeout and its leases are long, so that a busy machine ends neither.
struct Setup {
  Settings route;
  Settings source;
  Settings top;
};

/// An origin, a Redis and some Drovers. As it ends, it throws unless each Drover stops cleanly: see `Drover::stop`.
class Fleet {
 public:
  /// Starts no Redis if the setup names one.
  explicit Fleet(std::size_t drovers = 1, Setup setup = {}, const Flags& redis_flags = {});
  ~Fleet() noexcept(false);

  Drover& operator[](std::size_t index) { return drovers.at(index); }
  Redis& redis() { return redis_.value(); }
  /// Starts one more Drover, with these changes on top of the fleet's.
  Drover& add(const Setup& changes = {});
  /// The configuration file that `drover` would have with these changes.
  std::string yaml(const Drover& drover, const Setup& changes = {}) const;

  /// Has `callers` new clients, spread over the running Drovers, each send a `GET`.
  std::vector<Client> herd(std::size_t callers, const std::string& key);
  /// The sum over the running Drovers.
  double metric(const std::string& name, const std::string& label = "");
  void wait_for_waiters(double count);

  Origin origin;
  std::deque<Drover> drovers;

 private:
  Setup setup_;
  std::optional<Redis> redis_;
};

/// One reply from each client, as `Reply::show` has them. The different ones are joined with ` | `.
std::string answers(std::vector<Client>& clients);

}  // namespace drover::test
