#include "telemetry/slow_loads.h"

#include <algorithm>
#include <functional>

#include "base/text.h"

namespace drover::activity {
namespace {

constexpr auto kPeriod = 10s;
constexpr auto kMemory = 60s;

double seconds(Clock::duration duration) { return std::chrono::duration<double>{duration}.count(); }

}  // namespace

void SlowLoads::forget_old(Time now) {
  while (!periods_.empty() && now - periods_.front().start > kMemory) periods_.pop_front();
}

void SlowLoads::add(Time now, std::string_view key, std::string_view route, Clock::duration took,
                    std::string_view outcome) {
  forget_old(now);
  if (periods_.empty() || now - periods_.back().start >= kPeriod) periods_.push_back({now, {}});
  auto& entries = periods_.back().entries;
  if (entries.size() == kKept) {
    if (took <= entries.back().took) return;
    entries.pop_back();
  }
  const auto place = std::ranges::upper_bound(entries, took, std::greater{}, &Entry::took);
  entries.insert(place, {printable(key), printable(route), printable(outcome), took, now});
}

std::vector<Report::Load> SlowLoads::slowest(Time now) {
  forget_old(now);
  std::vector<Report::Load> loads;
  for (const auto& period : periods_) {
    for (const auto& entry : period.entries) {
      loads.push_back({entry.key, entry.route, entry.outcome, seconds(entry.took), seconds(now - entry.ended)});
    }
  }
  std::ranges::sort(loads, std::greater{}, &Report::Load::seconds);
  loads.resize(std::min(kKept, loads.size()));
  return loads;
}

}  // namespace drover::activity
