# Users link without a sanitizer's runtime.
fw_add_python_test(install LABELS unsanitized)
fw_add_python_test(packages LABELS unsanitized)
