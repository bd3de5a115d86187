drover_library(routing PUBLIC drover_base)
