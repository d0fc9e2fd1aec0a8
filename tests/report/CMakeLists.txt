fw_add_python_test(page)
fw_add_python_test(raw)
fw_add_python_test(readers)
set_tests_properties(report/readers PROPERTIES RUN_SERIAL ON) # see the test's note on the daemon
fw_add_python_test(crash)
fw_add_python_test(secrets)
