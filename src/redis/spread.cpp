#include "redis/spread.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "resp/encode.h"

namespace drover {
namespace {

using resp::Spread;

std::int64_t number_in(std::string_view frame) { return to_integer(resp::text_of(frame)).value_or(0); }

/// Collects the parts of a reply, and delivers them as one.
class Gather final : public ReplySink {
 public:
  Gather(Spread kind, std::size_t parts, Recipient recipient)
      : kind_(kind), recipient_(std::move(recipient)), parts_(parts), missing_(parts) {}

  /// For `keys_values`: the place in the whole reply of each value of the parts, taken in order.
  std::vector<std::uint32_t> places;

  void on_reply(std::uint64_t tag, std::string_view frame) override {
    parts_[tag] = frame;
    if (--missing_ == 0) recipient_.deliver(merged());
  }

 private:
  std::string merged() const {
    if (kind_ == Spread::nodes_any) {
      return *std::ranges::min_element(parts_, {}, [](const std::string& part) {
        return std::tuple(part.starts_with("-NOTBUSY"), resp::is_error(part), resp::is_nil(part));
      });
    }
    if (const auto error = std::ranges::find_if(parts_, resp::is_error); error != parts_.end()) return *error;
    switch (kind_) {
      case Spread::keys_sum:
      case Spread::nodes_sum:
        return resp::integer(
            std::transform_reduce(parts_.begin(), parts_.end(), std::int64_t{0}, std::plus{}, number_in));
      case Spread::nodes_least:
        return parts_.front().starts_with(':') ? *std::ranges::min_element(parts_, {}, number_in) : merged_arrays();
      case Spread::keys_values:
      case Spread::nodes_list: return merged_arrays();
      default: return parts_.front();
    }
  }

  std::string merged_arrays() const {
    std::vector<std::string_view> items(places.size());
    std::size_t taken = 0;
    for (const auto& part : parts_) {
      const auto own = resp::elements(part);
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (kind_ == Spread::keys_values) {
          if (taken < places.size()) items[places[taken++]] = own[i];
        } else if (kind_ == Spread::nodes_list || i == items.size()) {
          items.push_back(own[i]);
        } else if (number_in(own[i]) < number_in(items[i])) {
          items[i] = own[i];
        }
      }
    }
    return resp::array(items);
  }

  Spread kind_;
  Recipient recipient_;
  std::vector<std::string> parts_;
  std::size_t missing_;
};

void to_masters(Channel& channel, std::string_view bytes, Spread kind, Recipient recipient, const Dispatch& how) {
  const auto& masters = channel.topology().masters();
  const boost::intrusive_ptr gather(new Gather(kind, masters.size(), std::move(recipient)));
  for (std::size_t i = 0; i < masters.size(); ++i) channel.send_to(masters[i], bytes, {gather, i}, how);
}

void split_by_slot(Channel& channel, resp::Args args, Spread kind, Recipient recipient, Dispatch how,
                   std::vector<Slot>& unsettled) {
  const std::size_t width = kind == Spread::keys_ok ? 2 : 1;
  std::vector<std::pair<Slot, std::uint32_t>> keys;
  for (std::uint32_t i = 0; 1 + i * width < args.size(); ++i) keys.emplace_back(slot_of(args[1 + i * width]), i);
  std::ranges::sort(keys);
  std::size_t parts = 1;
  for (std::size_t i = 1; i < keys.size(); ++i) parts += keys[i].first != keys[i - 1].first ? 1 : 0;

  const boost::intrusive_ptr gather(new Gather(kind, parts, std::move(recipient)));
  std::vector<std::string_view> part;
  for (std::size_t i = 0, sent = 0; i < keys.size(); ++sent) {
    how.slot = keys[i].first;
    part.assign(1, args[0]);
    for (; i < keys.size() && keys[i].first == how.slot; ++i) {
      const auto own = args.subspan(1 + keys[i].second * width, width);
      part.insert(part.end(), own.begin(), own.end());
      if (kind == Spread::keys_values) gather->places.push_back(keys[i].second);
    }
    if (part.size() > 1 + width) unsettled.push_back(how.slot);
    channel.send(resp::command(part), {gather, sent}, how);
  }
}

/// The client's cursor holds the number of a master in its low digits, and that master's cursor above them.
void scan(Channel& channel, resp::Args args, std::uint64_t cursor, const Recipient& recipient) {
  constexpr std::uint64_t kMasters = 1024;
  const auto& masters = channel.topology().masters();
  const std::uint64_t index = std::min<std::uint64_t>(cursor % kMasters, masters.size() - 1);
  const std::uint64_t following = index + 1 < masters.size() ? index + 1 : 0;
  const std::string own_cursor = std::to_string(cursor / kMasters);
  std::vector<std::string_view> own(args.begin(), args.end());
  own[1] = own_cursor;
  channel.send_to(masters[index], resp::command(own), calling([=](std::string_view frame) {
                    auto items = resp::elements(frame);
                    if (items.size() != 2) return recipient.deliver(frame);
                    const auto next = to_integer<std::uint64_t>(resp::text_of(items[0])).value_or(0);
                    const std::string shown =
                        resp::bulk(std::to_string(next == 0 ? following : next * kMasters + index));
                    items[0] = shown;
                    recipient.deliver(resp::array(items));
                  }));
}

}  // namespace

bool share_slot(const resp::Keys& keys, Slot& slot) {
  return std::ranges::all_of(keys, [&](const resp::Key& key) {
    const Slot own = slot_of(key.name);
    if (slot == kAnySlot) slot = own;
    return slot == own;
  });
}

std::vector<Slot> spread(Channel& channel, const resp::Request& request, const resp::Command& command,
                         Recipient recipient, Dispatch how) {
  std::vector<Slot> unsettled;
  const resp::Args args = request.args;
  const auto cursor =
      command.spread == Spread::scan && args.size() > 1 ? to_integer<std::uint64_t>(args[1]) : std::nullopt;
  const auto keys = command.keys(args);
  const bool well_formed = command.spread != Spread::keys_ok || args.size() % 2 == 1;
  if (!channel.topology().sharded()) {
    channel.send(request.bytes, std::move(recipient), how);
  } else if (cursor) {
    scan(channel, args, *cursor, recipient);
  } else if (command.spread >= Spread::nodes_ok && command.spread != Spread::scan) {
    to_masters(channel, request.bytes, command.spread, std::move(recipient), how);
  } else if (share_slot(keys, how.slot) || !well_formed) {
    if (keys.size() > 1) unsettled.push_back(how.slot);
    channel.send(request.bytes, std::move(recipient), how);
  } else if (command.spread == Spread::one_slot) {
    channel.topology().loop().post([recipient] { recipient.deliver(kCrossSlot); });
  } else {
    split_by_slot(channel, args, command.spread, std::move(recipient), how, unsettled);
  }
  return unsettled;
}

void broadcast(Channel& channel, std::string_view bytes, Recipient recipient) {
  to_masters(channel, bytes, Spread::nodes_ok, std::move(recipient), {});
}

}  // namespace drover
