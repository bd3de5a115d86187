#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "redis/channel.h"

namespace drover {

/// Asks Redis whether it lets someone in, on a connection that serves nothing else.
///
/// It asks one question at a time: from 7.2, Redis sends no reply to a failed AUTH while it owes another, and it
/// closes a connection that has not authenticated once it owes about a kilobyte.
class Doorman {
 public:
  /// `prefix` is a command to send before each question.
  explicit Doorman(Topology& topology, std::string prefix = {})
      : channel_(new Channel(topology, {}, Channel::Kind::stranger)), prefix_(std::move(prefix)) {}

  /// The reply to `bytes`, sent after this call. Equal questions that wait together are asked once.
  Future<std::string> ask(const std::string& bytes);

 private:
  using Questions = std::map<std::string, std::vector<Future<std::string>>>;

  void ask_next();

  ChannelPtr channel_;
  std::string prefix_;
  Questions waiting_;
  std::deque<Questions::iterator> order_;
  bool asking_ = false;
};

}  // namespace drover
