fw_add_python_test(process)
fw_add_python_test(calls)
fw_add_python_test(core)
fw_add_python_test(foreign_core LABELS unsanitized) # it has cores of its own
