#include "cache/near_store.h"

#include <algorithm>
#include <list>
#include <random>
#include <unordered_map>

#include "support/catch.h"
#include "telemetry/metrics.h"

namespace drover {
namespace {

constexpr std::size_t kBudget = 100'000;

std::string key_of(int id) { return "item:" + std::to_string(id); }
std::size_t hash_of(int id) { return std::hash<std::string>{}(key_of(id)); }

/// Uses a store as the near cache does: a miss offers the value.
struct Cache {
  bool hits(int id, std::size_t size = 100) {
    if (NearEntry* entry = store.read(hash_of(id), key_of(id), now)) return entry->served = true;
    if (NearEntry* entry = store.admit(hash_of(id), key_of(id), size, now, now + 5s)) {
      store.fill(*entry, std::string(size, 'v'));
    }
    return false;
  }
  NearEntry* entry(int id) const { return store.peek(hash_of(id), key_of(id)); }
  /// How many reads it took to get the key in, up to 20.
  int warm(int id, std::size_t size = 100) {
    int reads = 0;
    for (; reads < 20 && entry(id) == nullptr; ++reads) hits(id, size);
    return reads;
  }

  NearStore store{kBudget};
  Time now;
};

struct Lru {
  bool hits(int id) {
    const auto found = places.find(id);
    const bool hit = found != places.end();
    if (hit) order.erase(found->second);
    places[id] = order.insert(order.end(), id);
    for (; order.size() > capacity; order.pop_front()) places.erase(order.front());
    return hit;
  }

  std::size_t capacity;
  std::list<int> order;
  std::unordered_map<int, std::list<int>::iterator> places;
};

TEST_CASE("a sketch counts to 15, halves and forgets") {
  Sketch sketch(1024);
  CHECK(sketch.bytes() == 2048);
  for (unsigned reads = 1; reads < 20; ++reads) CHECK(sketch.count(hash_of(1)) == std::min(reads, 15U));
  CHECK(sketch.estimate(hash_of(2)) == 0);
  sketch.halve();
  CHECK(sketch.estimate(hash_of(1)) == 7);
  sketch.forget(hash_of(1));
  CHECK(sketch.estimate(hash_of(1)) == 0);
}

TEST_CASE("a sketch never counts too few reads within its window, seldom too many, and lets old ones fade") {
  Sketch sketch(8192);
  for (int id = 0; id < 1000; ++id) {
    for (int read = 0; read < id % 16; ++read) sketch.count(hash_of(id));
  }
  int exact = 0;
  for (int id = 0; id < 1000; ++id) {
    const auto estimate = static_cast<int>(sketch.estimate(hash_of(id)));
    REQUIRE(estimate >= id % 16);
    exact += estimate == id % 16 ? 1 : 0;
  }
  CHECK(exact >= 990);
  for (int id = 1000; id < 30'000; ++id) sketch.count(hash_of(id));
  CHECK(sketch.estimate(hash_of(15)) < 4);
}

TEST_CASE("a key enters on its fourth read, and leaves when it expires") {
  Cache cache;
  CHECK(cache.warm(1, 3) == 4);
  const NearEntryPtr held = cache.entry(1);
  CHECK(held->key() == "item:1");
  CHECK(held->frame() == "vvv");
  CHECK(cache.store.age(cache.now + 4999ms));
  CHECK(cache.store.read(hash_of(1), "item:1", cache.now + 4999ms) == held.get());
  CHECK(cache.store.read(hash_of(1), "item:1", cache.now + 5s) == nullptr);
  CHECK_FALSE(held->live);
  cache.warm(2);
  CHECK_FALSE(cache.store.age(cache.now + 5s));
  CHECK(metrics().near_bytes.value() == 0);
}

TEST_CASE("a key with another's hash is neither served nor let in") {
  Cache cache;
  cache.warm(1);
  CHECK(cache.store.read(hash_of(1), "other", cache.now) == nullptr);
  CHECK(cache.store.admit(hash_of(1), "other", 1, cache.now, cache.now + 5s) == nullptr);
  CHECK(cache.hits(1));
}

TEST_CASE("an invalidated key returns at once only if its copy was of use") {
  Cache cache;
  cache.warm(1);
  cache.store.invalidate(hash_of(1));
  CHECK(cache.warm(1) == 4);
  CHECK(cache.hits(1));
  cache.store.invalidate(hash_of(1));
  CHECK(cache.warm(1) == 1);
}

TEST_CASE("an entry serves only its latest six readers") {
  NearEntry entry;
  for (const NearEntry::Reader reader : {1, 2, 2, 2, 3, 4, 5, 6, 7}) entry.allow(reader);
  for (NearEntry::Reader reader = 1; reader <= 8; ++reader) CHECK(entry.serves(reader) == (reader >= 2 && reader <= 7));
}

TEST_CASE("a value that is too large is kept out, even if it was small when it was offered") {
  Cache cache;
  CHECK(cache.warm(1, kBudget / 8) == 20);
  const NearEntryPtr entry = cache.store.admit(hash_of(1), "item:1", 10, cache.now, cache.now + 5s);
  REQUIRE(entry != nullptr);
  cache.store.fill(*entry, std::string(kBudget / 8, 'v'));
  CHECK_FALSE(entry->filled);
}

TEST_CASE("the store keeps within its budget, and gives all of it back") {
  std::minstd_rand random(1);
  Cache cache;
  std::int64_t most = 0;
  for (int step = 0; step < 20'000; ++step) {
    const auto id = static_cast<int>(random() % 300);
    cache.hits(id, random() % 5000);
    if (step % 50 == 0) cache.store.invalidate(hash_of(id));
    cache.now += 1ms;
    most = std::max(most, metrics().near_bytes.value());
  }
  CHECK(std::cmp_less_equal(most, kBudget));
  CHECK(std::cmp_greater(most, kBudget * 8 / 10));
  cache.store.clear();
  CHECK(metrics().near_bytes.value() == 0);
  CHECK(metrics().near_entries.value() == 0);
}

TEST_CASE("a scan does not evict the hot keys") {
  Cache cache;
  constexpr int kHot = 200;
  for (int id = 0; id < kHot; ++id) cache.warm(id);
  for (int id = kHot; id < 50'000; ++id) cache.hits(id);
  int kept = 0;
  for (int id = 0; id < kHot; ++id) kept += cache.entry(id) != nullptr ? 1 : 0;
  CHECK(kept == kHot);
}

TEST_CASE("on Zipf reads among scans, the store hits more often than an LRU of the same size") {
  std::vector<double> weights(20'000);
  for (std::size_t rank = 0; rank < weights.size(); ++rank) weights[rank] = 1.0 / static_cast<double>(rank + 1);
  std::discrete_distribution<int> zipf(weights.begin(), weights.end());
  std::minstd_rand random(1);
  Cache cache;
  cache.warm(0);
  Lru lru{kBudget / static_cast<std::size_t>(metrics().near_bytes.value())};
  int own_hits = 0;
  int lru_hits = 0;
  for (int step = 0; step < 100'000; ++step) {
    const int id = step % 2500 < 500 ? 100'000 + step : zipf(random);
    own_hits += cache.hits(id) ? 1 : 0;
    lru_hits += lru.hits(id) ? 1 : 0;
  }
  CHECK(own_hits > lru_hits * 11 / 10);
}

}  // namespace
}  // namespace drover
