#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "telemetry/report.h"

namespace drover::activity {

/// The slowest loads of about the last minute, in fixed memory.
class SlowLoads {
 public:
  static constexpr std::size_t kKept = 20;

  void add(Time now, std::string_view key, std::string_view route, Clock::duration took, std::string_view outcome);
  std::vector<Report::Load> slowest(Time now);

 private:
  struct Entry {
    std::string key, route, outcome;
    Clock::duration took;
    Time ended;
  };
  /// Each period ranks its own loads, so that those which a burst outranked are there when the burst is forgotten.
  struct Period {
    Time start;
    std::vector<Entry> entries;  // slowest first
  };

  void forget_old(Time now);

  std::deque<Period> periods_;
};

}  // namespace drover::activity
