#pragma once

#include <csignal>
#include <vector>

#include "base/time.h"
#include "cli/top_screen.h"

namespace drover::cli {

/// The whole of the terminal on standard input and output. It is restored with this object, or by a signal that
/// ends the process.
class Terminal {
 public:
  enum class Event { deadline, redraw, quit };

  static bool available();

  Terminal();
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  ScreenSize size() const;
  void draw(const std::vector<Line>& lines) const;
  Event wait(Time deadline) const;

 private:
  sigset_t earlier_mask_{};
};

}  // namespace drover::cli
