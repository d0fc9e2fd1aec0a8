fw_add_c_test(profiler LABELS concurrent)
