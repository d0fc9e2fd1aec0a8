fw_add_c_test(names LINKS framewright-symbols-internal)
fw_add_python_test(llvm)
fw_add_python_test(sources)
fw_add_python_test(debuginfod)
