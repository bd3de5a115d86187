drover_tests(admin . drover_admin test_support)
