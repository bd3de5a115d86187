#pragma once

#include <memory>
#include <string>

#include "sources/driver.h"

namespace drover::sources {

std::shared_ptr<Driver> make_sql_driver(const SourceConfig& config, Millis idle_time = kIdleTime);

std::string describe_sql(const SourceConfig& source, const RouteConfig& route, const Captures& captures);

}  // namespace drover::sources
