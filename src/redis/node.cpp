#include "redis/node.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"

namespace drover {

void Node::reached() {
  if (down()) log::info("Redis at {} answers again", printable(address_.text()));
  *this = Node(std::move(address_));
}

void Node::failed(const std::string& reason, Time now) {
  note(reason);
  back_off_ = std::clamp(back_off_ * 2, 5ms, 200ms);
  retry_at_ = now + jittered(back_off_, 0.5);
  silent_until_ = {};
}

void Node::timed_out(const std::string& reason, Time until) {
  note(reason);
  silent_until_ = until;
}

void Node::note(const std::string& reason) {
  static log::Throttle throttle;
  throttle.warn("Redis at {} is unavailable: {}", printable(address_.text()), printable(reason));
  metrics().redis_failures.add();
  trouble_ = reason;
}

}  // namespace drover
