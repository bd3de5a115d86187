drover_tests(resp . drover_resp test_support)
