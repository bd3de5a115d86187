drover_library(proxy PUBLIC drover_cache)
target_precompile_headers(drover_proxy PRIVATE ${PROJECT_SOURCE_DIR}/src/net/precompiled.h)
