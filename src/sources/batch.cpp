#include "sources/batch.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"

namespace drover::sources {
namespace {

bool gathers_rows(const RouteConfig& route) { return route.format == RouteConfig::Format::json_array; }

/// Whether two of the ASCII ids differ only in case or in trailing spaces.
bool has_twins(const BatchRows& rows) {
  std::unordered_set<std::string> folded;
  for (const auto& [id, outcome] : rows) folded.insert(lowered(id.substr(0, id.find_last_not_of(' ') + 1)));
  return folded.size() < rows.size();
}

}  // namespace

bool may_batch(const RouteConfig& route, std::string_view id) {
  // Beyond ASCII, only the source knows which spellings are twins.
  return !gathers_rows(route) || std::ranges::all_of(id, [](unsigned char c) { return c < 0x80; });
}

BatchVerdict::BatchVerdict(const RouteConfig& route, const std::vector<std::string>& asked, BatchRows rows)
    : rows_(std::move(rows)),
      strays_(std::ranges::count_if(asked, [&](const auto& id) { return rows_.contains(id); }) < std::ssize(rows_)),
      mixed_(gathers_rows(route) && (strays_ || has_twins(rows_))),
      // Two canonical integers are never one id. Other ids may be, and then one of them took the row of both.
      complete_(rows_.empty() ||
                (!strays_ && std::ranges::all_of(asked, [](const auto& id) { return to_integer(id).has_value(); }))) {}

std::optional<Outcome> BatchVerdict::outcome(const std::string& id) const {
  if (mixed_) return std::nullopt;
  if (const auto found = rows_.find(id); found != rows_.end()) return found->second;
  if (complete_) return NotFound{};
  return std::nullopt;
}

}  // namespace drover::sources
