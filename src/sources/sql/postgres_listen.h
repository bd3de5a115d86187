#pragma once

#include <string_view>

#include "config/config.h"
#include "sources/feed.h"

namespace drover::sources {

constexpr std::string_view kPooled = "pooled";

/// Feeds the payloads on the `invalidate` channel until the connection or the reader is lost. Before them, once it
/// listens, comes a page of one word: `kPooled` if a pooler stands between.
Failed listen_to_postgres(const SourceConfig& config, Feed& feed);

}  // namespace drover::sources
