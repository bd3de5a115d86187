drover_tests(base . drover_base)
