#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/driver.h"
#include "sources/sql/row.h"

namespace drover::sources {

/// Which columns of a result matter to a request.
struct Layout {
  static Result<Layout> of(const Request& request, const std::vector<std::string>& names);

  std::size_t id = 0;     // in a batch
  std::size_t value = 0;  // with `format: value`
};

/// Makes a request's rows into values, in the route's format.
class Collector {
 public:
  Collector(const Request& request, std::size_t limit) : request_(request), limit_(limit) {}

  /// False once further rows cannot change the reply.
  bool add(const Row& row);
  Reply finish() &&;

 private:
  Status append(Outcome& outcome, bool first, const Row& row) const;
  bool refuse(std::string reason);

  const Request& request_;
  std::size_t limit_;
  std::size_t size_ = 0;
  std::optional<Layout> layout_;
  BatchRows rows_;  // a lone key's are under ""
  std::optional<Fault> fault_;
};

}  // namespace drover::sources
