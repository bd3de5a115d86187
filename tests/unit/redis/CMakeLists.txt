drover_tests(redis . drover_redis test_support)
