pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)
drover_library(redis PUBLIC drover_net drover_resp PRIVATE PkgConfig::HIREDIS)
target_precompile_headers(drover_redis PRIVATE ${PROJECT_SOURCE_DIR}/src/net/precompiled.h)
