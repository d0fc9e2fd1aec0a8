fw_add_python_test(check)
fw_add_python_test(arm)
