#include "sources/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>
#include <optional>

namespace drover::sources {

struct Alarm::State {
  explicit State(Loop& loop) : timer(loop) {}
  boost::asio::steady_timer timer;
};

Alarm::Alarm(Loop& loop) : state_(std::make_shared<State>(loop)) {}

void Alarm::set(Time when, std::function<void()> ring) {
  state_->timer.expires_at(when);
  state_->timer.async_wait([alive = std::weak_ptr(state_), ring = std::move(ring)](boost::system::error_code error) {
    if (!error && !alive.expired()) ring();
  });
}

struct Mailbox::State {
  std::mutex mutex;
  Loop* loop = nullptr;  // written only on the loop, so read there without the mutex
  std::optional<boost::asio::executor_work_guard<Loop::executor_type>> work;
};

Mailbox::Mailbox(Loop& loop) : state_(std::make_shared<State>()) { state_->loop = &loop; }

Mailbox::~Mailbox() {
  const std::lock_guard lock(state_->mutex);
  state_->loop = nullptr;
  state_->work.reset();
}

Mailbox::Sender Mailbox::sender() const {
  return [state = state_](std::function<void()> mail) {
    const std::lock_guard lock(state->mutex);
    if (state->loop == nullptr) return;
    boost::asio::post(*state->loop, [state, mail = std::move(mail)] {
      if (state->loop != nullptr) mail();
    });
  };
}

void Mailbox::expect(bool expected) {
  if (!expected) {
    state_->work.reset();
  } else if (!state_->work) {
    state_->work.emplace(state_->loop->get_executor());
  }
}

}  // namespace drover::sources
