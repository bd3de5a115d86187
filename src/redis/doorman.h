#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "redis/channel.h"

namespace drover {

/// Asks Redis what it would say to a new connection, on one that is reset before each question.
class Doorman {
 public:
  explicit Doorman(Topology& topology) : channel_(new Channel(topology, {}, Channel::Kind::stranger)) {}

  /// The reply to `bytes`, sent after this call. Equal questions that wait together are asked once.
  Future<std::string> ask(const std::string& bytes);

 private:
  using Questions = std::map<std::string, std::vector<Future<std::string>>>;

  void send_more();

  ChannelPtr channel_;
  Questions waiting_;
  std::deque<Questions::iterator> order_;
  std::size_t in_flight_ = 0;
};

}  // namespace drover
