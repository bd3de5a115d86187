drover_library(sources PUBLIC drover_telemetry)
