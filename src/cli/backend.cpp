#include "cli/backend.h"

namespace drover::cli {

Backend::Backend(const std::shared_ptr<const Config>& config, const RedisSettings& settings)
    : topology(loop, settings, [this](Discovery::Doubt doubt) { discovery.refresh(doubt); }),
      discovery(loop, settings, [this](const Result<LayoutPtr>& found) { topology.adopt(found); }),
      flights(pool, config->key_prefix),
      routes(loop, config) {}

Backend* Backend::open(const std::shared_ptr<const Config>& config) {
  // These commands report for themselves.
  log::configure({config->log.level == log::Level::debug ? log::Level::debug : log::Level::error, config->log.format});
  const auto settings = RedisSettings::from(*config);
  static Backend* const backend = settings ? new Backend(config, *settings) : nullptr;
  const Status ready = settings ? backend->flights.configure(*config) : settings.failure();
  if (!ready) fmt::print(stderr, "drover: {}\n", ready.failure().reason);
  return ready ? backend : nullptr;
}

}  // namespace drover::cli
