#include "net/task.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace drover {

namespace asio = boost::asio;

void begin(Loop& loop, Task<> task) {
  // Expected failures are values, so an exception is a bug: let it end the process.
  asio::co_spawn(loop.io(), std::move(task), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

void spawn(Loop& loop, Task<> task) {
  asio::post(loop.io(), [&loop, task = std::move(task)]() mutable { begin(loop, std::move(task)); });
}

Task<> sleep(Loop& loop, Clock::duration span) {
  Signal never(loop);
  co_await never.wait(Clock::now() + span);
}

struct Signal::Waiter {
  asio::async_result<asio::use_awaitable_t<>, void()>::handler_type handler;
};

Signal::Signal(Loop& loop) : loop_(loop), timer_(loop) {}

Signal::~Signal() = default;

void Signal::notify() {
  notified_ = true;
  resume();
}

void Signal::resume() {
  timer_.cancel();
  if (waiter_) loop_.post([waiter = std::shared_ptr(std::move(waiter_))] { waiter->handler(); });
}

Task<bool> Signal::wait(Time deadline) {
  if (!notified_) {
    if (deadline != Time::max()) timer_.start(deadline, [this] { resume(); });
    const auto park = [this](auto handler) { waiter_ = std::make_unique<Waiter>(Waiter{std::move(handler)}); };
    co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(park, asio::use_awaitable);
  }
  co_return std::exchange(notified_, false);
}

}  // namespace drover
