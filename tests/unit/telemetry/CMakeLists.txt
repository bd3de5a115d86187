drover_tests(telemetry . drover_telemetry test_support Boost::json)
