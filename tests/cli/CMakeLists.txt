# A sanitizer brings its own allocator.
fw_add_python_test(memory LABELS unsanitized)
