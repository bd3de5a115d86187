drover_tests(proxy . drover_proxy)
