drover_library(resp PUBLIC drover_base)
