fw_add_c_test(seccomp_filter SOURCES ${PROJECT_SOURCE_DIR}/src/launch/seccomp_filter.c)
fw_add_python_test(admission)
fw_add_python_test(record)
fw_add_python_test(survival)
fw_add_python_test(tracing)
fw_add_python_test(watching)
set_tests_properties(launch/watching PROPERTIES RUN_SERIAL ON) # it measures shares of time
