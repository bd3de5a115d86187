#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "load/generator.h"
#include "report/section.h"
#include "stage/options.h"
#include "support/drover.h"

namespace drover::bench {

struct Contender {
  std::string name;
  Endpoint endpoint;
  pid_t proxy = 0;  // none for Redis itself
  std::vector<pid_t> redis;
  test::Drover* drover = nullptr;  // if the proxy is one
};

/// CPU is in seconds per request.
struct Round {
  double throughput = 0;
  double proxy_cpu = 0;
  double redis_cpu = 0;
  double total_cpu = 0;
};

using Figure = double Round::*;

struct Score {
  std::string name;
  std::vector<Round> rounds;
  Samples latency;    // of all rounds
  double memory = 0;  // of the proxy, resident at the end

  double median(Figure figure) const;
};

/// The median over the rounds of one's figure to the other's. A machine drifts less within a round than between them.
double ratio(const Score& one, const Score& other, Figure figure);

/// Times whatever `work` sends, and charges it to the contender's processes.
void add_round(Score& score, const Contender& contender, const std::function<Timings()>& work);

/// Gives each contender a turn with the load in every round, after one round that warms them up.
class Contest {
 public:
  Contest(const Options& options, const std::vector<Contender>& contenders, const Load& load);

  const Score& operator[](const std::string& name) const;
  /// Adds a row for each contender, and the heading to an empty table.
  void tabulate(const std::string& work, Table& table) const;
  /// The proxy's CPU, with Redis's after it.
  Panel cpu_panel(const std::string& title) const;
  Panel latency_panel(const std::string& title, double quantile) const;

 private:
  std::vector<Score> scores_;
};

}  // namespace drover::bench
