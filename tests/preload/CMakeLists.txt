fw_add_python_test(habits LABELS unsanitized) # it is about the agent, which has no sanitizer
fw_add_python_test(languages)
fw_add_python_test(scenarios)
fw_add_python_test(qemu LABELS unsanitized) # it has a core of its own

# A CPU timer misses the ticks that its thread spends waiting for a processor.
set_tests_properties(preload/scenarios preload/qemu PROPERTIES RUN_SERIAL ON)
