# A sanitizer's runtime blocks the trap signal.
fw_add_python_test(stepping LABELS unsanitized)
