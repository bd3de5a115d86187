#include "groups/groups.h"
#include "load/machine.h"
#include "stage/stage.h"

namespace drover::bench {
namespace {

constexpr double kMiB = 1 << 20;

double scrape_cpu(const Contender& sidecar) {
  constexpr int kScrapes = 200;
  const double before = cpu_seconds(sidecar.proxy);
  for (int i = 0; i < kScrapes; ++i) sidecar.drover->admin("/metrics");
  return (cpu_seconds(sidecar.proxy) - before) / kScrapes;
}

double time_to_ready(test::Drover& drover, std::size_t starts) {
  Samples samples;
  for (std::size_t i = 0; i < starts; ++i) {
    drover.stop();
    const auto began = Clock::now();
    drover.start();
    samples.add(seconds(Clock::now() - began));
  }
  return samples.median();
}

}  // namespace

Section footprint(const Options& options) {
  const Keys keys{kUnrouted, 1000};
  const auto connections = connections_allowed(10'000);
  Stage stage;
  stage.fill(keys);
  const auto sidecar = stage.drover();
  Generator(sidecar.endpoint, {.traffic = gets(keys), .connections = 1}).run_requests(1);
  const double idle = resident_bytes(sidecar.proxy);

  Section section;
  section.targets.push_back({"Memory when idle", idle, as_bytes, Bound::at_most, 24 * kMiB, 12 * kMiB});
  {
    Generator crowd(sidecar.endpoint, {.traffic = gets(keys), .connections = connections});
    crowd.run_requests(3 * connections);
    section.targets.push_back({fmt::format("Added by {} used connections", as_count(static_cast<double>(connections))),
                               resident_bytes(sidecar.proxy) - idle, as_bytes, Bound::at_most, 16 * kMiB, 8 * kMiB});
  }
  sidecar.drover->wait_until_idle();
  section.targets.push_back(
      {"Share of a core for one scrape of `/metrics` a second", scrape_cpu(sidecar), as_percent, Bound::at_most, 0.03});
  section.targets.push_back(
      {"From start to `/ready`", time_to_ready(*sidecar.drover, options.size(11, 3)), as_time, Bound::at_most, 0.1});
  return section;
}

}  // namespace drover::bench
