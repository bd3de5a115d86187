add_library(test_main INTERFACE)
target_include_directories(test_main INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_main INTERFACE DROVER_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_link_libraries(test_main INTERFACE Catch2::Catch2WithMain)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_support PUBLIC DROVER_BINARY="${PROJECT_BINARY_DIR}/drover"
                                               DROVER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC drover_base PRIVATE OpenSSL::SSL)
