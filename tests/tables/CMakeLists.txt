fw_add_c_test(cfi)
fw_add_c_test(exidx)
fw_add_c_test(expression)
fw_add_c_test(program)

fw_add_test_program(print_rows)
fw_add_python_test(readelf)
