drover_tests(routing . drover_routing test_support)
