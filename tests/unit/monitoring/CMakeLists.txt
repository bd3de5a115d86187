drover_tests(monitoring . drover_admin test_support Boost::json)
# The parts of `drover top` that touch no socket and no terminal.
foreach(part screen table target)
  target_sources(test_monitoring PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/top_${part}.cpp)
endforeach()

add_test(NAME alerts COMMAND promtool test rules ${CMAKE_CURRENT_SOURCE_DIR}/alerts_test.yaml)
