#pragma once

#include "report/section.h"
#include "stage/options.h"

namespace drover::bench {

Section relay(const Options& options);
Section hot_keys(const Options& options);
Section near_cache(const Options& options);
Section stale_reads(const Options& options);
Section stampede(const Options& options);
Section cold_start(const Options& options);
Section bloom_filter(const Options& options);
Section cluster(const Options& options);
Section footprint(const Options& options);
Section commands(const Options& options);
Section loaders(const Options& options);

}  // namespace drover::bench
