#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

#include "base/time.h"

namespace drover::bench {

inline double seconds(Clock::duration span) { return std::chrono::duration<double>(span).count(); }

class Samples {
 public:
  void add(double value) { values_.push_back(value); }
  void add(const Samples& more) { values_.insert(values_.end(), more.values_.begin(), more.values_.end()); }

  /// There must be at least one sample.
  double quantile(double share) const {
    const auto rank =
        std::min(static_cast<std::size_t>(share * static_cast<double>(values_.size())), values_.size() - 1);
    std::ranges::nth_element(values_, values_.begin() + static_cast<std::ptrdiff_t>(rank));
    return values_.at(rank);
  }
  double median() const { return quantile(0.5); }
  double max() const { return quantile(1); }

 private:
  mutable std::vector<double> values_;  // in no order
};

struct Timings {
  std::size_t requests = 0;
  Time began;
  Time ended;
  Samples latency;  // seconds

  double elapsed() const { return seconds(ended - began); }
};

}  // namespace drover::bench
