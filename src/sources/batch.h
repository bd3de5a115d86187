#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/driver.h"

namespace drover::sources {

/// Whether the rows of this id could be told from those of others in a batch.
bool may_batch(const RouteConfig& route, std::string_view id);

/// What a batch's result says about each id asked for.
///
/// The source decides which ids are equal (by a collation, or as uuids), so it may answer `Alice` with a row that says
/// `alice`. An id is "not found" only if no row of the result can be its own.
class BatchVerdict {
 public:
  BatchVerdict(const RouteConfig& route, const std::vector<std::string>& asked, BatchRows rows);

  /// Nothing if the id must be asked for again.
  std::optional<Outcome> outcome(const std::string& id) const;
  /// Whether the ids without an outcome may go together again. There are then fewer of them than before.
  bool retry_together() const { return !strays_ && !mixed_; }

 private:
  BatchRows rows_;
  bool strays_;    // some row has an id that was not asked for
  bool mixed_;     // one key's rows may be filed under several ids
  bool complete_;  // an id without rows has none
};

}  // namespace drover::sources
