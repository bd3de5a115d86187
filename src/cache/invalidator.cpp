#include "cache/invalidator.h"

#include "cache/revoke.h"
#include "resp/encode.h"

namespace drover {
namespace {
constexpr std::size_t kMostPending = 1'000'000;
constexpr std::size_t kAtOnce = 1000;
}  // namespace

void Invalidator::use(RoutesPtr routes) {
  for (const auto& [name, source] : routes->sources()) {
    if (routes_ && routes_->sources().contains(name) && routes_->sources().at(name) == source) continue;
    source->listen([this, from = name](std::string key) { announced(from, std::move(key)); });
  }
  routes_ = std::move(routes);
}

void Invalidator::announced(const std::string& source, std::string key) {
  if (pending_.size() >= kMostPending) {
    static log::Throttle throttle;
    throttle.warn("dropping invalidations from {}: {} are waiting for Redis", source, pending_.size());
    return source_metrics(source)->invalidation_gaps.add();
  }
  pending_.insert(std::move(key));
  if (!std::exchange(draining_, true)) spawn(pool_.topology().loop(), drain());
}

Task<> Invalidator::drain() {
  while (!pending_.empty()) {
    std::vector<std::string> keys;
    while (!pending_.empty() && keys.size() < kAtOnce)
      keys.push_back(std::move(pending_.extract(pending_.begin()).value()));
    const bool erased = co_await erase(keys);
    if (erased) continue;
    pending_.insert(keys.begin(), keys.end());
    co_await sleep(pool_.topology().loop(), 250ms);
  }
  draining_ = false;
}

Task<bool> Invalidator::erase(std::vector<std::string> keys) {
  const Status known = co_await pool_.topology().known();
  if (!known) co_return false;
  std::vector<RoutedKey> gated;
  std::vector<std::pair<int, std::string_view>> doomed;
  for (const auto& key : keys) {
    const std::size_t before = doomed.size();
    for (const int db : routes_->databases()) {
      const RoutePtr* route = routes_->match(db, key);
      if (route != nullptr) doomed.emplace_back(db, key);
      if (route != nullptr && (*route)->has_gates()) gated.push_back({*route, key});
    }
    if (doomed.size() == before) doomed.emplace_back(routes_->config().redis.db, key);
  }
  if (!gated.empty()) {
    const Future<std::string> revoked(pool_.topology().loop());
    revoke(pool_, gated, revoked.setter());
    const std::string error = co_await revoked.get();
    if (!error.empty()) co_return false;
  }
  std::vector<Future<std::string>> deletions;
  deletions.reserve(doomed.size());
  for (const auto& [db, key] : doomed)
    deletions.push_back(pool_.own(db)->ask(resp::command({"DEL", key}), {.slot = slot_of(key)}));
  bool erased = true;
  for (const auto& deletion : deletions) {
    const std::string frame = co_await deletion.get();
    if (!resp::is_error(frame)) continue;
    static log::Throttle throttle;
    throttle.warn("cannot delete an invalidated key: {}", resp::text_of(frame));
    // Trying again would not help with a key that Drover may not touch.
    erased = erased && frame.starts_with("-NOPERM");
  }
  co_return erased;
}

}  // namespace drover
