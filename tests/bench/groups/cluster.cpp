#include "groups/groups.h"
#include "stage/stage.h"

namespace drover::bench {

Section cluster(const Options& options) {
  const Keys keys{kUnrouted, options.size(100'000, 20'000)};
  Stage stage;
  stage.fill(keys);
  const test::Cluster masters;
  Contender sharded = stage.drover("Drover, cluster", {.top = {{"redis", masters.yaml()}}});
  sharded.redis.clear();
  for (const auto& node : masters.nodes) sharded.redis.push_back(static_cast<pid_t>(node.count("process_id")));
  fill(sharded.endpoint, keys);
  const std::vector<Contender> both{stage.drover(), sharded};

  Section section{.tables = {Table{}}};
  const Contest piped(options, both, {.traffic = gets(keys), .depth = 16});
  piped.tabulate("GET, depth 16", section.tables[0]);
  Contest(options, both, {.traffic = gets(keys)}).tabulate("GET, unpipelined", section.tables[0]);
  section.targets.push_back({"GET, depth 16: Drover's CPU on three masters / on one",
                             ratio(piped[sharded.name], piped[kDrover], &Round::proxy_cpu), as_ratio, Bound::at_most,
                             1.5});

  std::vector<double> cpu_per_key;
  for (const std::size_t width : {100, 1000}) {
    const Contest wide(options, both, {.traffic = mgets(keys, width), .connections = 4});
    wide.tabulate(fmt::format("MGET of {} keys", width), section.tables[0]);
    cpu_per_key.push_back(wide[sharded.name].median(&Round::proxy_cpu) / static_cast<double>(width));
  }
  section.targets.push_back(growth_target("CPU per key of an MGET across slots", cpu_per_key[1] / cpu_per_key[0]));
  return section;
}

}  // namespace drover::bench
