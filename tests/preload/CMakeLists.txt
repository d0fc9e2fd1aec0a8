fw_add_python_test(languages)
fw_add_python_test(scenarios)

# A CPU timer misses the ticks that its thread spends waiting for a processor.
set_tests_properties(preload/scenarios PROPERTIES RUN_SERIAL ON)
