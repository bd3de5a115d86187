#include "telemetry/hot_keys.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.h"

namespace drover::activity {
namespace {

constexpr double kMemorySeconds = 4;
constexpr double kForgottenCount = 0.25;

}  // namespace

void HotKeys::add(std::string_view key, std::string_view route) {
  const auto hash = std::hash<std::string_view>{}(key);
  if (const auto known = entries_.find(hash); known != entries_.end()) {
    ++known->second.count;
  } else if (entries_.size() < kCapacity) {
    entries_.emplace(hash, Entry{printable(key), printable(route), 1});
  } else {
    // Each unit taken here was added by one call, so the sweep is constant time on average.
    for (auto& [_, entry] : entries_) --entry.count;
    std::erase_if(entries_, [](const auto& entry) { return entry.second.count <= 0; });
  }
}

void HotKeys::fade(Time now) {
  const auto elapsed = std::chrono::duration<double>{now - faded_}.count();
  if (elapsed <= 0) return;
  faded_ = now;
  const auto kept = std::exp(-elapsed / kMemorySeconds);
  seconds_ = (seconds_ + elapsed) * kept;
  for (auto& [_, entry] : entries_) entry.count *= kept;
  std::erase_if(entries_, [](const auto& entry) { return entry.second.count < kForgottenCount; });
}

std::vector<Report::Key> HotKeys::hottest(Time now, std::size_t count) {
  fade(now);
  std::vector<Report::Key> keys;
  if (seconds_ == 0) return keys;
  for (const auto& [_, entry] : entries_) keys.push_back({entry.key, entry.route, entry.count / seconds_});
  std::ranges::sort(keys, std::greater{}, &Report::Key::per_second);
  keys.resize(std::min(count, keys.size()));
  return keys;
}

}  // namespace drover::activity
