// The input is read both as a client's requests and as a server's replies.

#include "framing.h"
#include "fuzz.h"

using namespace drover;
using namespace drover::fuzz;

namespace {

// Past this, as in Redis, whether a line is too long depends on how it arrives.
constexpr std::size_t kLongestLine = std::size_t{64} * 1024;

void check_requests(std::string_view input, Pace pace, resp::RequestFramer::Bounds bounds) {
  const Requests whole = frame_requests(input, {}, bounds);
  require(frame_requests(input, pace, bounds) == whole, "split requests frame as whole ones");
  require(frame_requests(whole.bytes) == Requests{whole.args, whole.bytes},
          "relayed bytes frame to the same arguments");
  const Replies arrays = frame_replies(whole.bytes, {}, 1);
  require(!arrays.malformed && arrays.too_deep == std::vector(whole.args.size(), false), "each is one flat array");
}

void check_replies(std::string_view input, Pace pace) {
  constexpr std::size_t kDepth = 3;
  const Replies whole = frame_replies(input, {}, kDepth);
  require(frame_replies(input, pace, kDepth) == whole, "split replies frame as whole ones");
  require(frame_replies(input, pace, kDepth, Incomplete::forget) == whole, "a forgotten reply ends in the same place");
  for (const auto size : whole.sizes) {
    const auto frame = input.substr(0, size);
    input.remove_prefix(size);
    require(frame_replies(frame).sizes == std::vector{size}, "a reply frames alone");
    require(resp::text_of(frame).size() < size, "its text is within it");
    const auto parts = resp::elements(frame);
    require(parts.empty() || parts.back().end() == frame.end(), "its elements reach its end");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto input = as_text(data, size).substr(0, kLongestLine);
  const Pace pace{size / 3, size < 256 ? 1 : size / 16};
  check_requests(input, pace, kRoomy);
  check_requests(input, pace, {.size = 20'000, .arguments = 8, .authenticated = false});
  check_replies(input, pace);
  return 0;
}
