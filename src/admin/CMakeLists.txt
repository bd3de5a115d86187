drover_library(admin PUBLIC drover_net)
