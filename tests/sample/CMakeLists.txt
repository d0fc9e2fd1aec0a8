fw_add_c_test(profiler)
fw_add_c_test(races LABELS concurrent)
