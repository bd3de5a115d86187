#include "redis/doorman.h"

#include "resp/encode.h"

namespace drover {
namespace {
// Redis closes a connection that has not authenticated once it is owed about a kilobyte.
constexpr std::size_t kMostInFlight = 4;
}  // namespace

Future<std::string> Doorman::ask(const std::string& bytes) {
  const auto [question, is_new] = waiting_.try_emplace(bytes);
  const Future<std::string> reply = question->second.emplace_back(channel_->topology().loop());
  if (is_new) order_.push_back(question);
  send_more();
  return reply;
}

void Doorman::send_more() {
  static const std::string reset = resp::command({"RESET"});
  for (; in_flight_ < kMostInFlight && !order_.empty(); order_.pop_front(), ++in_flight_) {
    auto question = waiting_.extract(order_.front());
    channel_->send(question.key(), calling([this, askers = std::move(question.mapped())](std::string_view frame) {
                     for (const auto& asker : askers) asker.set(std::string(frame));
                     --in_flight_;
                     send_more();
                   }),
                   {.prefix = reset});
  }
}

}  // namespace drover
