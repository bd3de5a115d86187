#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "load/endpoint.h"
#include "load/frames.h"
#include "load/samples.h"

namespace drover::bench {

struct Exchange {
  Frames request;
  Frames reply;
  Frames published;     // what each subscriber must then receive
  std::string channel;  // that they listen to
};

/// Appends the next request, and the exact bytes that must answer it.
using Traffic = std::function<void(Exchange&)>;

struct Load {
  Traffic traffic;
  std::size_t connections = 50;
  std::size_t depth = 1;  // requests sent together, and timed as one
  /// Requests a second, over all connections; 0 is as fast as replies come. At a fixed rate latency counts from when
  /// a request was due, so a stall is charged to every request that it held up.
  double rate = 0;
  bool reconnect = false;       // before every request
  std::size_t subscribers = 0;  // needs one connection
  Greeting greeting;
};

/// Holds the connections of one load to one server. It throws at the first wrong byte.
class Generator {
 public:
  Generator(const Endpoint& endpoint, Load load);
  ~Generator();

  Timings run_for(Clock::duration span);
  Timings run_requests(std::size_t count);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace drover::bench
