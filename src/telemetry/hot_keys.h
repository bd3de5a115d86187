#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "telemetry/report.h"

namespace drover::activity {

/// The most frequent keys of the last few seconds, in fixed memory: a Misra-Gries summary whose counts fade.
/// A rate is too low by at most 1/kCapacity of all traffic.
class HotKeys {
 public:
  static constexpr std::size_t kCapacity = 512;

  explicit HotKeys(Time start) : faded_(start) {}

  void add(std::string_view key, std::string_view route);
  /// Rates are of calls to `add`.
  std::vector<Report::Key> hottest(Time now, std::size_t count);

 private:
  struct Entry {
    std::string key, route;
    double count = 0;
  };

  void fade(Time now);

  std::unordered_map<std::size_t, Entry> entries_;  // by hash of the whole key, since only its start is kept
  Time faded_;
  double seconds_ = 0;  // the time observed, faded like the counts
};

}  // namespace drover::activity
