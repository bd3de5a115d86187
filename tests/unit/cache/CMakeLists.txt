drover_tests(cache . drover_cache test_support)
add_dependencies(test_cache drover)
