#include "telemetry/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <mutex>

namespace drover {
namespace {

template <class Metrics>
class Registry {
 public:
  std::shared_ptr<Metrics> get(const std::string& name) {
    const std::lock_guard lock{mutex_};
    auto& entry = entries_[name];
    auto held = entry.lock();
    if (!held) entry = held = std::make_shared<Metrics>();
    // Sweeping only when the map has doubled keeps a config of many routes linear.
    if (entries_.size() > 2 * kept_) {
      std::erase_if(entries_, [](const auto& other) { return other.second.expired(); });
      kept_ = entries_.size();
    }
    return held;
  }

  std::map<std::string, std::shared_ptr<Metrics>> all() {
    const std::lock_guard lock{mutex_};
    std::map<std::string, std::shared_ptr<Metrics>> result;
    for (const auto& [name, entry] : entries_) {
      if (auto held = entry.lock()) result.emplace(name, std::move(held));
    }
    return result;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Metrics>> entries_;
  std::size_t kept_ = 0;
};

constinit ProcessMetrics process;
Registry<RouteMetrics> routes;
Registry<SourceMetrics> sources;

}  // namespace

void Histogram::observe(Clock::duration took) {
  const auto bound = std::ranges::lower_bound(kBounds, std::chrono::duration<double>{took}.count());
  buckets[bound - kBounds.begin()].add();
  nanoseconds.add(took / 1ns);
}

ProcessMetrics& metrics() { return process; }
std::shared_ptr<RouteMetrics> route_metrics(const std::string& pattern) { return routes.get(pattern); }
std::shared_ptr<SourceMetrics> source_metrics(const std::string& name) { return sources.get(name); }
std::map<std::string, std::shared_ptr<RouteMetrics>> all_route_metrics() { return routes.all(); }
std::map<std::string, std::shared_ptr<SourceMetrics>> all_source_metrics() { return sources.all(); }

std::int64_t resident_bytes() {
  std::int64_t virtual_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> virtual_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace drover
