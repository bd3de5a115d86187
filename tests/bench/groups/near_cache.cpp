#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>
#include <random>

#include "groups/groups.h"
#include "load/machine.h"
#include "stage/stage.h"

namespace drover::bench {
namespace {

constexpr double kMiB = 1 << 20;
constexpr double kMaxMemory = 32 * kMiB;  // the default
constexpr double kOverhead = 24 * kMiB;   // what an idle Drover may take

using Trace = std::vector<std::size_t>;

void read_uniformly(const Options& options, Section& section) {
  const std::string off = "Drover, off";
  const Keys keys{kRouted, options.size(1'000'000, 300'000)};
  Stage stage;
  stage.fill(keys);
  const std::vector<Contender> both{stage.drover(), stage.drover(off, {.route = {{"near_cache", "off"}}})};
  // The cache is measured in its steady state, once it has seen every key.
  Generator(both[0].endpoint, {.traffic = gets(keys, in_turn()), .depth = 16}).run_requests(keys.count);
  const Contest contest(options, both, {.traffic = gets(keys), .depth = 16});

  const auto work = as_count(static_cast<double>(keys.count)) + " keys read uniformly";
  contest.tabulate(work, section.tables.emplace_back());
  for (const auto& [whose, figure] : {std::pair{"Drover", &Round::proxy_cpu}, {"Drover + Redis", &Round::total_cpu}}) {
    section.targets.push_back({fmt::format("{}: CPU of {} with the cache / without", work, whose),
                               ratio(contest[kDrover], contest[off], figure), as_ratio, Bound::at_most, 1.15});
  }
}

/// Of every 100,000 reads, 80,000 follow Zipf's law, and then 20,000 go on with a scan of all the keys.
Trace zipf_with_scans(std::size_t keys, std::size_t length) {
  std::vector<double> weights(keys);
  for (std::size_t rank = 0; rank < keys; ++rank) weights[rank] = std::pow(static_cast<double>(rank + 1), -0.99);
  std::discrete_distribution<std::size_t> zipf(weights.begin(), weights.end());
  std::mt19937 random;
  Trace trace(length);
  for (std::size_t i = 0, scanned = 0; i < length; ++i) {
    trace[i] = i % 100'000 < 80'000 ? zipf(random) : keys - 1 - scanned++ % keys;
  }
  return trace;
}

std::size_t lru_hits(const Trace& trace, std::size_t capacity, std::size_t counted_from) {
  namespace index = boost::multi_index;
  using ByRecency = index::indexed_by<index::sequenced<>, index::hashed_unique<index::identity<std::size_t>>>;
  boost::multi_index_container<std::size_t, ByRecency> cache;
  std::size_t hits = 0;
  for (std::size_t i = 0; i < trace.size(); ++i) {
    const auto [entry, missed] = cache.push_front(trace[i]);
    cache.relocate(cache.begin(), entry);
    if (cache.size() > capacity) cache.pop_back();
    if (!missed && i >= counted_from) ++hits;
  }
  return hits;
}

void read_with_skew(const Options& options, Section& section) {
  const Keys keys{kRouted, options.size(200'000, 50'000), options.size(1024, 4096)};
  const std::size_t half = options.size(1'000'000, 100'000);
  const auto trace = zipf_with_scans(keys.count, 2 * half);
  Stage stage;
  stage.fill(keys);
  // Like the LRU, it is then bounded by its size alone.
  const auto sidecar = stage.drover(kDrover, {.top = {{"near_cache", "{max_age: 1m}"}}});
  const auto near_hits = [&] { return sidecar.drover->metric("hits_total", "tier=\"near\""); };

  Generator generator(sidecar.endpoint,
                      {.traffic = gets(keys, [&, ids = in_turn()] { return trace[ids()]; }), .depth = 16});
  generator.run_requests(half);
  const double hits_before = near_hits();
  generator.run_requests(half);
  const double hit_ratio = (near_hits() - hits_before) / static_cast<double>(half);
  const double entries = sidecar.drover->metric("near_cache_entries");
  const auto lru = static_cast<double>(lru_hits(trace, static_cast<std::size_t>(entries), half));

  section.targets.push_back({fmt::format("Zipf with scans: hit ratio, against an LRU of {} entries", as_count(entries)),
                             hit_ratio, as_percent, Bound::at_least, lru / static_cast<double>(half)});
  section.targets.push_back({"The same: the cache's memory, against `max_memory`",
                             sidecar.drover->metric("near_cache_bytes"), as_bytes, Bound::at_most, kMaxMemory});
  section.targets.push_back({"The same: the process at its peak, against `max_memory` + " + as_bytes(kOverhead),
                             peak_resident_bytes(sidecar.proxy), as_bytes, Bound::at_most, kMaxMemory + kOverhead});
}

}  // namespace

Section near_cache(const Options& options) {
  Section section;
  read_uniformly(options, section);
  read_with_skew(options, section);
  return section;
}

}  // namespace drover::bench
