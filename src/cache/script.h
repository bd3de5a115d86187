#pragma once

#include <initializer_list>
#include <string_view>

#include "redis/channel.h"

namespace drover {

/// A span as the scripts take it.
inline std::string ms(Millis span) { return std::to_string(span.count()); }

struct Script {
  using Words = std::initializer_list<std::string_view>;

  std::string_view digest;
  std::string_view text;

  /// Runs by digest, on the first key's slot, and by text if Redis has forgotten it.
  void send(Channel& channel, Words keys, Words args, Recipient recipient, Dispatch how = {}) const;
  Future<Reply> run(Channel& channel, Words keys, Words args, const Dispatch& how = {}) const;
};

}  // namespace drover
