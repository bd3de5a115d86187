#pragma once

#include <functional>
#include <memory>

#include "base/time.h"

namespace boost::asio {
class io_context;
}

/// All that the sources need of an event loop. No callback runs once the object that it was given to is gone.
namespace drover::sources {

using Loop = boost::asio::io_context;

class Alarm {
 public:
  explicit Alarm(Loop& loop);

  /// Not while it is set already.
  void set(Time when, std::function<void()> ring);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Brings work to the loop from any thread.
class Mailbox {
 public:
  /// May outlive the mailbox and the loop. What it sends may be destroyed on either thread.
  using Sender = std::function<void(std::function<void()>)>;

  explicit Mailbox(Loop& loop);
  ~Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  Sender sender() const;
  /// While mail is expected, the loop does not run out of work.
  void expect(bool expected);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace drover::sources
