#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "load/endpoint.h"
#include "load/samples.h"

namespace drover::bench {

/// From a key to its value.
using Lookup = std::function<std::string(const std::string& key)>;

/// What a caller does about a nil.
enum class OnMiss {
  fail,  // it reads through Drover
  query,
  /// `SET NX EX`, `GET` again, query, `SET`, release by script. A loser tries again, from `GET`, after 50 ms.
  double_checked_lock,
};

/// The callers of an application, who read keys that are not in Redis yet.
struct Callers {
  std::vector<Endpoint> servers;  // shared out in turn
  std::size_t count = 0;
  std::size_t pages = 0;  // read by all callers together, each by one GET or MGET
  std::function<std::vector<std::string>(std::size_t page)> keys;
  Lookup expected;
  OnMiss on_miss = OnMiss::fail;
  std::vector<Lookup> pool;  // the application's connections to its source, each with a thread
};

struct Rush {
  Timings timings;
  std::size_t queries = 0;  // that the callers made themselves
};

class Crowd {
 public:
  /// Connects every caller.
  explicit Crowd(Callers callers);
  ~Crowd();

  /// Lets all the callers go at once. It throws at the first wrong value.
  Rush rush();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace drover::bench
