#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "stage/stage.h"

namespace drover::bench {

/// The table that SQL routes load from. Row `id` has the name `item ID`.
constexpr const char* kCreateItems = "CREATE TABLE items (id integer PRIMARY KEY, name text);";
constexpr const char* kBatch = "{query: 'SELECT id, name FROM items WHERE id IN ({id})', id: id}";

inline std::string postgres_items(std::size_t count) {
  return fmt::format("{} INSERT INTO items SELECT i, 'item ' || i FROM generate_series(0, {}) i; ANALYZE items",
                     kCreateItems, count - 1);
}

inline std::string item_name(std::string_view id) { return fmt::format("item {}", id); }
inline std::string row_json(std::string_view id, std::string_view name) {
  return fmt::format(R"({{"id":{},"name":"{}"}})", id, name);
}
inline std::string item_json(std::string_view id) { return row_json(id, item_name(id)); }

/// Has the route load rows of `items` from the database at `url`, unless `route` says otherwise.
inline test::Setup items_from(const std::string& url, test::Settings route = {}) {
  route.insert({{"path", ""}, {"query", "'SELECT id, name FROM items WHERE id = {id}'"}});
  return {.route = std::move(route), .source = {{"url", "'" + url + "'"}}};
}

/// Throws once a build has failed.
inline bool bloom_is_built(const Contender& sidecar) {
  if (sidecar.drover->metric("bloom_build_failures_total") > 0) throw std::runtime_error("the filter's build failed");
  return sidecar.drover->metric("bloom_builds_total") > 0;
}

}  // namespace drover::bench
