fw_add_test_program(print_lengths)
fw_add_python_test(decode)
fw_add_c_test(rewind)
