# Redis loads the module, and Redis has no sanitizer's runtime.
add_library(test_module MODULE module.cpp)
target_compile_options(test_module PRIVATE -fno-sanitize=all)
target_link_options(test_module PRIVATE -fno-sanitize=all)

# Each program drives the real binary.
foreach(folder history topology cache relay sidecar ../clients)
  cmake_path(GET folder FILENAME name)
  drover_tests(${name}_scenarios ${folder} test_support)
  set_tests_properties(${name}_scenarios PROPERTIES TIMEOUT 900)
endforeach()
add_dependencies(test_cache_scenarios test_module)
target_compile_definitions(test_cache_scenarios PRIVATE DROVER_TEST_MODULE="$<TARGET_FILE:test_module>")
