fw_add_python_test(record)
