fw_add_python_test(check)
