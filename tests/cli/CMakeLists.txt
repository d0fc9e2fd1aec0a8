# A sanitizer brings its own allocator.
fw_add_python_test(memory LABELS unsanitized slow)
# A sanitizer takes more memory than the caps allow.
fw_add_python_test(hardship LABELS unsanitized)
