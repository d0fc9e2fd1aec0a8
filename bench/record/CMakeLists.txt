add_executable(record_interrupted interrupted.c ../unwind/stacks.c)
target_link_libraries(record_interrupted PRIVATE fw_options unwind_functions)
