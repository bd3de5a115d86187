#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <string_view>
#include <utility>

namespace drover {

/// Takes replies, on the loop that sent the commands.
class ReplySink : public boost::intrusive_ref_counter<ReplySink, boost::thread_unsafe_counter> {
 public:
  virtual ~ReplySink() = default;
  /// `frame` is valid only during the call.
  virtual void on_reply(std::uint64_t tag, std::string_view frame) = 0;
};

/// Who gets a command's reply. It is called exactly once, never from inside the send; a failure comes as an error
/// frame. With no sink, the reply is dropped.
struct Recipient {
  boost::intrusive_ptr<ReplySink> sink;
  std::uint64_t tag = 0;

  void deliver(std::string_view frame) const {
    if (sink) sink->on_reply(tag, frame);
  }
};

template <class Function>
Recipient calling(Function function) {
  struct Sink final : ReplySink {
    explicit Sink(Function&& given) : call(std::move(given)) {}
    void on_reply(std::uint64_t /*tag*/, std::string_view frame) override { call(frame); }
    Function call;
  };
  return {new Sink(std::move(function))};
}

}  // namespace drover
