fw_add_c_test(ranges)
fw_add_c_test(code_memory LABELS concurrent)
fw_add_c_test(frame)
fw_add_c_test(publish)
fw_add_c_test(ready_table)
fw_add_python_test(churn LABELS concurrent)

# Sanitizers bring their own allocator, unwinder, signal handling and larger frames.
fw_add_python_test(exceptions LABELS unsanitized)
fw_add_python_test(libgcc_versions LABELS unsanitized slow)
fw_add_python_test(stepping LABELS unsanitized)
fw_add_python_test(tools LABELS unsanitized)
fw_add_python_test(aarch64 LABELS unsanitized) # it has a core of its own
