#pragma once

// Feeds the framers as a socket would. Each offer is a copy of its own, so that a view kept from the last one dangles.

#include <string>
#include <string_view>
#include <vector>

#include "resp/frame.h"
#include "resp/request.h"

namespace drover::fuzz {

constexpr resp::RequestFramer::Bounds kRoomy{std::size_t{512} << 20, INT32_MAX};

/// Input arrives as `first` bytes, and then `rest` at a time.
struct Pace {
  std::size_t first = SIZE_MAX;
  std::size_t rest = SIZE_MAX;
};

/// `offer` returns how many bytes it used, and is called until it uses none.
template <class Offer>
void feed(std::string_view input, Pace pace, Offer offer) {
  std::string held;
  for (std::size_t size = pace.first; !input.empty(); size = pace.rest) {
    const auto piece = input.substr(0, size);
    input.remove_prefix(piece.size());
    held += piece;
    for (std::size_t used = 1; used > 0; held.erase(0, used)) {
      const std::vector<char> copy(held.begin(), held.end());
      used = offer(std::string_view(copy.data(), copy.size()));
    }
  }
}

struct Requests {
  std::vector<std::vector<std::string>> args;
  std::string bytes;  // as they would be relayed
  std::string error;

  bool operator==(const Requests&) const = default;
};

inline Requests frame_requests(std::string_view input, Pace pace = {}, resp::RequestFramer::Bounds bounds = kRoomy) {
  Requests found;
  resp::RequestFramer framer;
  resp::Request request;
  feed(input, pace, [&](std::string_view held) -> std::size_t {
    if (!found.error.empty()) return 0;
    const auto step = framer.next(held, bounds, request);
    if (step.error != nullptr) found.error = step.error;
    if (step.size > 0 && !request.args.empty()) {
      found.args.emplace_back(request.args.begin(), request.args.end());
      found.bytes += request.bytes;
    }
    return step.size;
  });
  return found;
}

struct Replies {
  std::vector<std::size_t> sizes;
  std::vector<bool> too_deep;
  bool malformed = false;

  bool operator==(const Replies&) const = default;
};

enum class Incomplete { keep, forget };

inline Replies frame_replies(std::string_view input, Pace pace = {}, std::size_t max_depth = SIZE_MAX,
                             Incomplete incomplete = Incomplete::keep) {
  Replies found;
  resp::ReplyFramer framer;
  std::size_t forgotten = 0;
  feed(input, pace, [&](std::string_view held) -> std::size_t {
    if (found.malformed) return 0;
    const auto step = framer.next(held, max_depth);
    found.malformed = step.malformed;
    if (step.size > 0) {
      found.sizes.push_back(forgotten + step.size);
      found.too_deep.push_back(step.too_deep);
      forgotten = 0;
      return step.size;
    }
    const std::size_t dropped = incomplete == Incomplete::forget ? framer.forget(held.size()) : 0;
    forgotten += dropped;
    return dropped;
  });
  return found;
}

}  // namespace drover::fuzz
