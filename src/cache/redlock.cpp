#include "cache/redlock.h"

#include "cache/lua.h"

namespace drover {
namespace {

struct Votes {
  explicit Votes(Loop& loop) : counted(loop) {}

  Signal counted;
  std::size_t granted = 0;
  std::size_t denied = 0;
  std::size_t failed = 0;
};

void extend(const std::vector<std::unique_ptr<Connection>>& masters, std::string_view name, std::string_view token,
            Millis life) {
  for (const auto& master : masters) master->ask({"EVAL", lua::redlock_extend.text, "1", name, token, ms(life)});
}

}  // namespace

Result<std::shared_ptr<Redlock>> Redlock::create(Loop& loop, const LockConfig& config) {
  if (config.redlock.empty()) return std::shared_ptr<Redlock>{};
  auto lock = std::make_shared<Redlock>(loop, config.ttl);
  for (const auto& server : config.redlock) {
    auto master = Connection::create(loop, server, config.ttl / 2);
    if (!master) return master.failure();
    lock->masters_.push_back(std::move(*master));
  }
  return lock;
}

Task<Redlock::Verdict> Redlock::acquire(std::string name, std::string token) {
  // The first renewal, a third of the life later, must still find the lock valid on clocks that drift by 1%.
  const Time latest = Clock::now() + life_ * 2 / 3 - life_ / 100 - 2ms;
  const std::size_t majority = masters_.size() / 2 + 1;
  const auto votes = std::make_shared<Votes>(loop_);
  const std::string life = ms(life_);
  const std::array<std::string_view, 6> set{"SET", name, token, "NX", "PX", life};
  for (const auto& master : masters_) {
    master->send(set, calling([votes](std::string_view frame) {
                   ++(resp::is_error(frame) ? votes->failed : resp::is_nil(frame) ? votes->denied : votes->granted);
                   votes->counted.notify();
                 }));
  }
  bool in_time = true;
  while (in_time && votes->granted < majority && votes->denied + votes->failed <= masters_.size() - majority) {
    in_time = co_await votes->counted.wait(latest);
  }
  if (votes->granted >= majority && Clock::now() < latest) co_return Verdict::held;
  release(name, token);
  co_return votes->denied > 0 || votes->granted >= majority ? Verdict::contended : Verdict::unreachable;
}

void Redlock::renew(std::string_view name, std::string_view token) { extend(masters_, name, token, life_); }

void Redlock::release(std::string_view name, std::string_view token) { extend(masters_, name, token, 0ms); }

}  // namespace drover
