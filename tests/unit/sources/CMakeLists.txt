pkg_check_modules(SOURCE_TOOLS REQUIRED IMPORTED_TARGET sqlite3 zlib)
drover_tests(sources . drover_sources test_support PkgConfig::SOURCE_TOOLS)
