#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "redis/channel.h"

namespace drover {

/// A span as the scripts take it.
inline std::string ms(Millis span) { return std::to_string(span.count()); }

/// The keys and arguments of one run of a script.
class ScriptInput {
 public:
  using Words = std::initializer_list<std::string_view>;

  ScriptInput() = default;
  ScriptInput(Words keys, Words args) { add(keys, args); }
  /// All keys are in one slot, if that matters.
  void add(Words keys, Words args);
  std::size_t bytes() const { return keys_.size() + args_.size(); }

 private:
  friend struct Script;

  std::string keys_;  // in RESP, as are the arguments
  std::string args_;
  std::int64_t key_count_ = 0;
  std::int64_t arg_count_ = 0;
  Slot slot_ = kAnySlot;
};

struct Script {
  using Words = ScriptInput::Words;

  std::string_view digest;
  std::string_view text;

  /// Runs by digest, and by text if Redis has forgotten it.
  void send(Channel& channel, const ScriptInput& input, Recipient recipient, Dispatch how = {}) const;
  Future<Reply> run(Channel& channel, Words keys, Words args) const;
};

}  // namespace drover
