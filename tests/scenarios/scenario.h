#pragma once

#include <algorithm>
#include <array>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "base/time.h"
#include "support/catch.h"
#include "support/fleet.h"
#include "support/link.h"

/// The words in which scenarios are told.
namespace drover::test {

/// Equal to a reply that is nil.
inline constexpr struct Nil {
  bool operator==(const Reply& reply) const { return reply.nil(); }
  friend std::ostream& operator<<(std::ostream& out, Nil) { return out << "nil"; }
} kNil;

/// Equal to an error reply that starts with `prefix`.
struct Error {
  const char* prefix;
  bool operator==(const Reply& reply) const { return reply.error(prefix); }
  friend std::ostream& operator<<(std::ostream& out, Error error) { return out << "-" << error.prefix << "..."; }
};
inline constexpr Error kDroverError{"ERR drover:"};

/// Equal to any text that has `part` in it.
struct Containing {
  std::string part;
  bool operator==(const std::string& text) const { return text.find(part) != std::string::npos; }
  friend std::ostream& operator<<(std::ostream& out, const Containing& it) { return out << "..." << it.part << "..."; }
};

inline const std::string kNearTier = R"(tier="near")";
/// How long a scenario listens for a reply that must not come. A busy machine can only make such a check weaker.
inline constexpr auto kMoment = 100ms;

inline std::string item(int id) { return "item:" + std::to_string(id); }
inline std::string path(int id) { return "/items/" + std::to_string(id); }
inline std::string gate(const std::string& key) { return "drover:gate:{" + key + "}"; }
inline std::string loopback(std::uint16_t port) { return "127.0.0.1:" + std::to_string(port); }

/// `name` with the keys of the items from `first` up to, but not including, `last`.
inline Command on_items(const char* name, int first, int last) {
  Command command{name};
  for (int id = first; id < last; ++id) command.emplace_back(item(id));
  return command;
}

inline std::size_t count_of(const Reply& array, const auto& value) {
  return std::ranges::count_if(array.items, [&](const Reply& reply) { return reply == value; });
}

inline bool all_fail(std::vector<Client>& clients) {
  return std::ranges::all_of(clients, [](Client& client) { return client.read() == kDroverError; });
}

/// Reads `key` until the near cache serves it.
inline void heat(const Drover& drover, Client& client, const std::string& key) {
  until("the near cache serves " + key, [&] {
    client.pipeline(std::vector<Command>(8, {"GET", key}));
    const auto before = drover.metric("hits_total", kNearTier);
    client.call("GET", key);
    return drover.metric("hits_total", kNearTier) > before;
  });
}

inline void wait_for_value(const auto& server, const std::string& key, const std::string& value) {
  until(key + " reads " + value, [&] { return server.call("GET", key).show() == value; });
}

inline void wait_until_served(const Drover& drover) { wait_for_value(drover, "unrouted", "nil"); }

inline void wait_for_info(const Redis& redis, const std::string& field, std::int64_t value) {
  until(field + " is " + std::to_string(value), [&] { return redis.count(field) == value; });
}

/// Adds a Drover that reaches Redis over `link`.
inline Drover& add_behind(Fleet& fleet, const Link& link, Setup changes = {}) {
  changes.top.emplace("redis", redis_url(link.port()));
  auto& drover = fleet.add(changes);
  wait_until_served(drover);
  return drover;
}

}  // namespace drover::test
