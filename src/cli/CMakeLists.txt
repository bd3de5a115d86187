file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(drover ${sources})
target_link_libraries(drover PRIVATE drover_proxy drover_admin drover_cache drover_sources drover_config
                                     Boost::program_options)
