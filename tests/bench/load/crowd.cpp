#include "load/crowd.h"

#include "load/link.h"
// Asio
#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <deque>
#include <stdexcept>

#include "base/text.h"

namespace drover::bench {
namespace {

using Value = std::optional<std::string>;

constexpr auto kPoll = 50ms;
constexpr const char* kRelease = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

asio::awaitable<std::vector<Value>> read_page(Link& link, const std::vector<std::string>& keys) {
  Frames request;
  request.array(keys.size() + 1).bulk(keys.size() == 1 ? "GET" : "MGET");
  for (const auto& key : keys) request.bulk(key);
  co_await link.send(request.bytes());
  if (keys.size() > 1) co_await link.read();
  std::vector<Value> values(keys.size());
  for (auto& value : values) value = co_await link.read();
  co_return values;
}

}  // namespace

struct Crowd::State {
  explicit State(Callers given) : callers(std::move(given)), threads(callers.pool.size()) {}

  Callers callers;
  asio::io_context io{1};
  std::deque<Link> links;
  std::atomic<std::size_t> threads_seen = 0;
  asio::thread_pool threads;
  std::size_t next_page = 0;
  std::size_t next_token = 0;
  Rush rush;

  asio::awaitable<std::string> on_pool_thread(std::string key) {
    thread_local const std::size_t mine = threads_seen++;
    co_return callers.pool.at(mine)(key);
  }

  asio::awaitable<Value> query_and_store(Link& link, std::string key) {
    ++rush.queries;
    auto value = co_await asio::co_spawn(threads, on_pool_thread(key), asio::use_awaitable);
    co_await link.call("SET", key, value, "EX", "600");
    co_return value;
  }

  asio::awaitable<Value> lock_and_query(Link& link, std::string key) {
    const auto lock = "lock:" + key;
    const auto token = std::to_string(next_token++);
    for (;;) {
      const auto locked = co_await link.call("SET", lock, token, "NX", "EX", "10");
      if (!locked) co_await sleep_until(Clock::now() + kPoll);
      auto value = co_await link.call("GET", key);
      if (locked && !value) value = co_await query_and_store(link, key);
      if (locked) co_await link.call("EVAL", kRelease, "1", lock, token);
      if (value) co_return value;
    }
  }

  Task call(Link& link) {
    while (next_page < callers.pages) {
      const auto keys = callers.keys(next_page++);
      const auto start = Clock::now();
      auto values = co_await read_page(link, keys);
      for (std::size_t i = 0; i < keys.size(); ++i) {
        auto& value = values[i];
        if (!value && callers.on_miss == OnMiss::query) value = co_await query_and_store(link, keys[i]);
        if (!value && callers.on_miss == OnMiss::double_checked_lock) value = co_await lock_and_query(link, keys[i]);
        if (value != callers.expected(keys[i])) {
          throw std::runtime_error(fmt::format("wrong value for {}: {}", keys[i], printable(value.value_or("nil"))));
        }
      }
      rush.timings.requests += keys.size();
      rush.timings.ended = Clock::now();
      rush.timings.latency.add(seconds(rush.timings.ended - start));
    }
  }
};

Crowd::Crowd(Callers callers) : state_(std::make_unique<State>(std::move(callers))) {
  const auto& servers = state_->callers.servers;
  for (std::size_t i = 0; i < state_->callers.count; ++i) {
    state_->links.emplace_back(state_->io, servers.at(i % servers.size()));
  }
  open_all(state_->io, state_->links);
}

Crowd::~Crowd() = default;

Rush Crowd::rush() {
  std::vector<Task> tasks;
  tasks.reserve(state_->links.size());
  for (auto& link : state_->links) tasks.push_back(state_->call(link));
  state_->next_page = 0;
  state_->rush = {.timings = {.began = Clock::now()}};
  run_all(state_->io, std::move(tasks));
  return std::move(state_->rush);
}

}  // namespace drover::bench
