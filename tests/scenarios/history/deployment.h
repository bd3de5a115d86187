#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "support/fleet.h"
#include "support/history.h"
#include "support/link.h"

namespace drover::test {

struct Fault {
  std::string name;
  Excuses excuses;
  /// Causes the fault, and then repairs it.
  std::function<void()> strike;
  bool loses_writes = false;
};

/// Three Drovers of two threads each on one of the topologies, and what can go wrong there.
/// The first Drover is never killed, so that its memory and descriptors tell of a whole run.
class Deployment {
 public:
  static constexpr Millis kLease = 600ms;

  /// `topology` is `standalone`, `sentinel` or `cluster`.
  Deployment(const std::string& topology, unsigned seed);

  Fleet& fleet() { return *fleet_; }
  std::vector<const Redis*> masters();
  /// Empties Redis, gives it the user `guest`, and waits until every Drover loads from it again.
  void reset();
  std::vector<Fault> faults();

 private:
  std::vector<Fault> common_faults();
  std::vector<Fault> standalone_faults();
  std::vector<Fault> sentinel_faults();
  std::vector<Fault> cluster_faults();
  Drover& victim() { return fleet()[1 + random_() % 2]; }
  const Redis& any_master();
  /// Does something twenty times, at random moments.
  void repeatedly(const std::function<void()>& action);

  std::mt19937 random_;
  std::optional<Redis> standalone_;
  std::optional<Link> link_;
  std::optional<Sentinel> sentinel_;
  std::optional<Cluster> cluster_;
  std::optional<Fleet> fleet_;
  int probes_ = 0;
};

}  // namespace drover::test
