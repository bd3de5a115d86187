#include "routing/router.h"

#include <algorithm>

namespace drover {
namespace {
unsigned char byte_at(std::string_view text, std::size_t index) { return static_cast<unsigned char>(text[index]); }
}  // namespace

void Router::add(const KeyPattern& pattern, int db) {
  node_for(pattern.prefix()).routes.push_back({pattern, db, count_++});
}

Router::Node& Router::node_for(std::string_view prefix) {
  std::uint32_t at = 0;
  while (nodes_[at].prefix.size() < prefix.size()) {
    const auto branch = byte_at(prefix, nodes_[at].prefix.size());
    const auto child = nodes_[at].next[branch];
    if (child == 0 || !prefix.starts_with(nodes_[child].prefix)) {
      Node added{std::string(prefix)};
      if (child != 0) {
        const std::string_view other = nodes_[child].prefix;
        added.prefix.assign(prefix.begin(), std::ranges::mismatch(prefix, other).in1);
        added.next[byte_at(other, added.prefix.size())] = child;
      }
      nodes_[at].next[branch] = static_cast<std::uint32_t>(nodes_.size());
      nodes_.push_back(std::move(added));
    }
    at = nodes_[at].next[branch];
  }
  return nodes_[at];
}

std::size_t Router::match(int db, std::string_view key) const {
  // The walk reads only the bytes that it branches on: each pattern checks its own prefix.
  std::size_t first = kNone;
  for (const Node* node = nodes_.data();;) {
    for (const Route& route : node->routes) {
      if (route.number > first) break;
      if ((route.db == db || db == kAnyDatabase) && route.pattern.matches(key)) first = route.number;
    }
    if (key.size() <= node->prefix.size()) return first;
    const auto child = node->next[byte_at(key, node->prefix.size())];
    if (child == 0) return first;
    node = &nodes_[child];
  }
}

}  // namespace drover
