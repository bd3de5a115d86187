#pragma once

#include <functional>
#include <memory>
#include <string>

namespace drover {

/// How a miss ended. Any thread may read it.
struct Answer {
  enum class Kind {
    value,
    absent,
    claimed,  // on a `caller` route: this caller is the one to compute the value
    failed,   // the source did
    timed_out,
    error,  // Redis or Drover could not go on
  };

  Kind kind = Kind::absent;
  std::shared_ptr<const std::string> frame;  // the value or the error, in RESP
  bool unstored = false;                     // Redis would not take it
};

using OnAnswer = std::function<void(const Answer&)>;

}  // namespace drover
