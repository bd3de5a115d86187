find_package(spdlog REQUIRED)
drover_library(telemetry PUBLIC drover_config PRIVATE spdlog::spdlog Boost::json)
