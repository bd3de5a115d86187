find_package(Catch2 REQUIRED)
add_subdirectory(support)

# Makes one Catch2 program, test_NAME, from the sources in FOLDER.
function(drover_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_main ${ARGN})
  # Unoptimised, the tests compile in half the time; what they test is optimised.
  target_compile_options(test_${name} PRIVATE -O0 -U_FORTIFY_SOURCE)
  list(LENGTH sources count)
  if(count GREATER 3)
    target_precompile_headers(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/catch.h <filesystem> <functional> <future>)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS unit/*/CMakeLists.txt scenarios/CMakeLists.txt fuzz/CMakeLists.txt bench/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
