fw_add_c_test(replay)
