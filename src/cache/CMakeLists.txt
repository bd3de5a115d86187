drover_library(cache PUBLIC drover_redis drover_sources)

# Each lua/FAMILY_NAME.lua becomes the constant lua::FAMILY_NAME, with lua/FAMILY.lua in front of it.
file(GLOB scripts CONFIGURE_DEPENDS lua/*_*.lua)
set(constants "")
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  string(REGEX REPLACE "_.*" "" family ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script} lua/${family}.lua)
  file(READ lua/${family}.lua shared)
  file(READ ${script} own)
  string(SHA1 digest "${shared}${own}")
  string(APPEND constants "inline constexpr Script ${name}{\"${digest}\", R\"lua(${shared}${own})lua\"};\n")
endforeach()
file(CONFIGURE OUTPUT generated/cache/lua.h @ONLY CONTENT
     "#pragma once\n#include \"cache/script.h\"\nnamespace drover::lua {\n@constants@}\n")
target_include_directories(drover_cache SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_precompile_headers(drover_cache PRIVATE ${PROJECT_SOURCE_DIR}/src/net/precompiled.h)
