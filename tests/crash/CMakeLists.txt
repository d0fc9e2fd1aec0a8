fw_add_c_test(protected SOURCES checked_load.S LINKS m LABELS concurrent)

# A sanitizer replaces the allocator and the handlers that these are about.
fw_add_python_test(crashes LABELS unsanitized)
fw_add_python_test(uncaught LABELS unsanitized)
fw_add_python_test(handlers LABELS unsanitized)
fw_add_python_test(runtime LABELS unsanitized)
