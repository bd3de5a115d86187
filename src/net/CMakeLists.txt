drover_library(net PUBLIC drover_telemetry PRIVATE OpenSSL::SSL)
