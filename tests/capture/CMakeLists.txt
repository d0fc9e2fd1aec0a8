fw_add_c_test(ring LABELS concurrent)
