# Makes the current folder the library drover_NAME. It may use only the folders listed before it below.
function(drover_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  add_library(drover_${name} STATIC ${sources})
  set_target_properties(drover_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(drover_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(drover_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

foreach(folder base resp routing config telemetry net redis sources cache proxy admin cli)
  add_subdirectory(${folder})
endforeach()
