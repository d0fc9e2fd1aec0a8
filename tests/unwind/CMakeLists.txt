fw_add_c_test(backtrace LABELS concurrent)
fw_add_c_test(guarded_copy)
fw_add_c_test(cursor SOURCES frames.S)

# Sanitizers bring their own allocator, signal handling, system calls and larger frames.
fw_add_python_test(stepping LABELS unsanitized slow)
fw_add_python_test(situations LABELS unsanitized)
fw_add_python_test(emulated_situations LABELS unsanitized slow)
fw_add_python_test(signal_path LABELS unsanitized)

add_executable(emulate emulated/emulate.c emulated/guest.c emulated/system_calls.c)
target_link_libraries(emulate PRIVATE framewright-internal unicorn)
# These take minutes with sanitizers, and the second has a core of its own. The fuzzer of walks runs
# the same code under them.
fw_add_python_test(emulated LABELS unsanitized slow)
fw_add_python_test(qemu LABELS unsanitized)

# The long ones start first.
set_tests_properties(unwind/stepping unwind/situations unwind/emulated
  unwind/emulated_situations PROPERTIES COST 500)
