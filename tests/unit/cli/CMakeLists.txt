drover_tests(cli . test_support)
add_dependencies(test_cli drover)
