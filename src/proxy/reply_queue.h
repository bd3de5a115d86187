#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/ring.h"

namespace drover {

/// A request's place among its connection's replies.
using Turn = std::uint64_t;

/// Writes one client's replies to `Output` in the order of its requests, whatever order they are ready in.
template <class Output>
class ReplyQueue {
 public:
  explicit ReplyQueue(Output& output) : output_(output) {}

  Turn reserve() { return next_++; }
  Turn next() const { return next_; }
  bool delivered(Turn turn) const { return turn < head_; }
  std::size_t undelivered() const { return next_ - head_; }
  std::size_t parked_bytes() const { return parked_bytes_; }

  /// `frame` may be empty, for a request that gets no reply.
  void complete(Turn turn, std::string_view frame) {
    if (turn >= muted_from_ && turn < muted_until_) [[unlikely]]
      frame = {};
    if (turn != head_) return park(turn - head_, frame);
    output_.write(frame);
    ++head_;
    if (!parked_.empty()) release_parked();
  }

  /// A message that answers no request follows the replies that Redis sent before it.
  void push(std::string_view frame) {
    if (parked_.empty()) return output_.write(frame);
    parked_.back().bytes.append(frame);
    parked_bytes_ += frame.size();
  }

  /// Drops the replies of these turns, for `CLIENT REPLY`.
  void mute(Turn from, Turn until) {
    muted_from_ = from;
    muted_until_ = until;
  }
  bool muted_for_good() const { return muted_until_ == UINT64_MAX; }
  void discard_parked() {
    for (std::size_t i = 0; i < parked_.size(); ++i) parked_[i].bytes.clear();
    parked_bytes_ = 0;
  }

 private:
  struct Parked {
    Buffer bytes;
    bool ready = false;
  };

  void park(std::size_t place, std::string_view frame) {
    while (parked_.size() <= place) parked_.push({});
    parked_[place] = {Buffer(frame), true};
    parked_bytes_ += frame.size();
  }

  void release_parked() {
    parked_.pop();
    for (; !parked_.empty() && parked_.front().ready; ++head_) {
      const Parked reply = parked_.pop();
      parked_bytes_ -= reply.bytes.size();
      output_.write(reply.bytes.view());
    }
  }

  Output& output_;
  Turn head_ = 0;
  Turn next_ = 0;
  Turn muted_from_ = 0;
  Turn muted_until_ = 0;
  Ring<Parked> parked_;  // from `head_` to the last that is ready
  std::size_t parked_bytes_ = 0;
};

}  // namespace drover
