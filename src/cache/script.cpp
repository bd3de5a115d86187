#include "cache/script.h"

#include "redis/connection.h"
#include "resp/encode.h"

namespace drover {
namespace {

class Call final : public ReplySink {
 public:
  Call(const Script& script, Channel& channel, std::string bytes, Recipient recipient, const Dispatch& how)
      : script_(script), channel_(&channel), bytes_(std::move(bytes)), recipient_(std::move(recipient)), how_(how) {}

  void send() { channel_->send(bytes_, {this}, how_); }

  void on_reply(std::uint64_t /*tag*/, std::string_view frame) override {
    if (!frame.starts_with("-NOSCRIPT ") || std::exchange(by_text_, true)) return recipient_.deliver(frame);
    const std::string by_digest = resp::bulk("EVALSHA") + resp::bulk(script_.digest);
    bytes_.replace(bytes_.find(by_digest), by_digest.size(), resp::bulk("EVAL") + resp::bulk(script_.text));
    send();
  }

 private:
  Script script_;
  ChannelPtr channel_;
  std::string bytes_;
  Recipient recipient_;
  Dispatch how_;  // its prefix is a constant
  bool by_text_ = false;
};

}  // namespace

void Script::send(Channel& channel, Words keys, Words args, Recipient recipient, Dispatch how) const {
  const std::string key_count = std::to_string(keys.size());
  std::vector<std::string_view> words;
  words.reserve(3 + keys.size() + args.size());
  for (const Words part : {Words{"EVALSHA", digest, key_count}, keys, args}) words.insert(words.end(), part);
  how.slot = slot_of(*keys.begin());
  boost::intrusive_ptr(new Call(*this, channel, resp::command(words), std::move(recipient), how))->send();
}

Future<Reply> Script::run(Channel& channel, Words keys, Words args, const Dispatch& how) const {
  Future<Reply> reply(channel.topology().loop());
  send(channel, keys, args, decoding_into(reply), how);
  return reply;
}

}  // namespace drover
