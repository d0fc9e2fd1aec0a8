fw_add_c_test(profiler)
fw_add_python_test(host LABELS unsanitized) # a sanitizer makes the calls that its filters forbid
fw_add_c_test(races LABELS concurrent)

# A CPU timer misses the ticks that its thread spends waiting for a processor.
set_tests_properties(sample/profiler PROPERTIES RUN_SERIAL ON)
