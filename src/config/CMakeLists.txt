find_package(yaml-cpp REQUIRED)
drover_library(config PUBLIC drover_routing PRIVATE ${YAML_CPP_LIBRARIES} Boost::url)
