drover_library(base PUBLIC Boost::headers fmt::fmt Threads::Threads)
target_compile_definitions(drover_base PUBLIC DROVER_VERSION="${PROJECT_VERSION}")
