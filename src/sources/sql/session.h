#pragma once

#include <memory>
#include <optional>

#include "sources/sql/connection.h"
#include "telemetry/metrics.h"

namespace drover::sources {

/// One thread's use of a database. It connects when it must, and drops a connection that has gone bad.
class Session {
 public:
  Session(const SourceConfig& config, SourceMetrics& metrics) : config_(config), metrics_(metrics) {}

  Reply fetch(const Request& request, const Patience& patience);
  Status list(const Template& listing, Feed& feed);
  Status probe(const std::vector<RoutePtr>& routes, const Patience& patience);

 private:
  Trouble connect(const Patience& patience);
  Reply attempt(const Request& request, const Statement& statement, const Patience& patience);
  Status check(const RoutePtr& route, const Patience& patience);
  Result<std::vector<std::string>> columns(const Statement& statement, const Patience& patience);

  const SourceConfig& config_;
  SourceMetrics& metrics_;
  std::optional<Counted> counted_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace drover::sources
