fw_add_python_test(record)
fw_add_python_test(watching)
set_tests_properties(launch/watching PROPERTIES RUN_SERIAL ON) # it measures shares of time
