fw_add_python_test(page)
fw_add_python_test(raw)
fw_add_python_test(readers)
