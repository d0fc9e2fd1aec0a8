fw_add_python_test(bad_input)
fw_add_python_test(memory)
fw_add_python_test(threads LABELS concurrent)

# Sanitizers bring their own allocator and unwinder, and leave no room below 2 GB.
fw_add_python_test(programs LABELS unsanitized)
fw_add_python_test(debugging LABELS unsanitized)
fw_add_python_test(aarch64 LABELS unsanitized) # it has a core of its own
