#pragma once

// Older Asio uses std::exchange without its header.
#include <utility>
// Asio
#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "load/endpoint.h"
#include "load/frames.h"

namespace drover::bench {

namespace asio = boost::asio;
using Task = asio::awaitable<void>;

/// One client connection. Anything unexpected, an error reply included, is thrown.
class Link {
 public:
  Link(asio::io_context& io, const Endpoint& endpoint);
  ~Link();

  /// Closes the last connection, if any.
  Task connect();
  /// Sends `greeting`, a command whose reply varies or nothing, and returns once the server has dealt with it.
  Task greet(std::vector<std::string> greeting);
  Task send(std::string_view bytes);
  /// Reads exactly these bytes.
  Task expect(std::string_view bytes);
  /// Reads a string, a number or a nil; of an array, only the length.
  asio::awaitable<std::optional<std::string>> read();

  template <class... Words>
  asio::awaitable<std::optional<std::string>> call(const Words&... words) {
    Frames request;
    request.command(words...);
    return exchange(std::move(request));
  }

 private:
  asio::awaitable<std::optional<std::string>> exchange(Frames request);
  Task receive(std::size_t wanted);

  struct State;
  std::unique_ptr<State> state_;
};

Task sleep_until(Time due);

/// Connects and greets on each link.
void open_all(asio::io_context& io, std::deque<Link>& links, const Greeting& greeting = {});

/// Runs the tasks side by side to their end, and throws the first failure.
void run_all(asio::io_context& io, std::vector<Task> tasks);

}  // namespace drover::bench
