pkg_check_modules(BENCH_DRIVERS REQUIRED IMPORTED_TARGET libpq sqlite3)

# What the benchmark and the demo share.
file(GLOB shared CONFIGURE_DEPENDS load/*.cpp report/*.cpp)
add_library(bench_shared STATIC ${shared})
target_include_directories(bench_shared PUBLIC .)
target_link_libraries(bench_shared PUBLIC test_support PkgConfig::BENCH_DRIVERS PRIVATE OpenSSL::SSL)

file(GLOB groups CONFIGURE_DEPENDS stage/*.cpp groups/*.cpp)
add_executable(drover_bench main.cpp ${groups})
target_link_libraries(drover_bench PRIVATE bench_shared Boost::program_options)

add_executable(drover_demo demo/main.cpp)
target_link_libraries(drover_demo PRIVATE bench_shared)
