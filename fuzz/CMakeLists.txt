function(fw_add_fuzzer name)
  add_executable(${name}_fuzzer ${name}.c driver.c)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN} framewright-internal)
endfunction()

fw_add_fuzzer(walk)
fw_add_fuzzer(load)
fw_add_fuzzer(table)
fw_add_fuzzer(stack_map)
fw_add_fuzzer(area)
fw_add_fuzzer(check fw_check_objects)
fw_add_fuzzer(symbols framewright-symbols-internal)
fw_add_fuzzer(profile fw_report_objects)
fw_add_fuzzer(crash fw_report_objects)
fw_add_fuzzer(core fw_report_objects fw_inspect_objects)
fw_add_fuzzer(capture fw_profgen_objects)
fw_add_fuzzer(profiled fw_profgen_objects)
fw_add_fuzzer(lines)
target_sources(lines_fuzzer PRIVATE ../src/cli/query.c ../src/launch/perf_map.c)

fw_add_python_test(fuzz)

# FUZZ_SCALE makes it longer. The driver limits each input.
set_tests_properties(fuzz/fuzz PROPERTIES TIMEOUT 86400)
