drover_tests(config . drover_config test_support)
