#include "redis/doorman.h"

namespace drover {

Future<std::string> Doorman::ask(const std::string& bytes) {
  const auto [question, is_new] = waiting_.try_emplace(bytes);
  const Future<std::string> reply = question->second.emplace_back(channel_->topology().loop());
  if (is_new) order_.push_back(question);
  if (!asking_) ask_next();
  return reply;
}

void Doorman::ask_next() {
  asking_ = !order_.empty();
  if (!asking_) return;
  auto question = waiting_.extract(order_.front());
  order_.pop_front();
  auto on_reply = [this, askers = std::move(question.mapped())](std::string_view frame) {
    for (const auto& asker : askers) asker.set(std::string(frame));
    ask_next();
  };
  channel_->send(question.key(), calling(std::move(on_reply)), {.prefix = prefix_});
}

}  // namespace drover
