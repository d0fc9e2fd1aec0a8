fw_add_c_test(branch_list LINKS fw_profgen_objects)
fw_add_c_test(tail_calls LINKS fw_profgen_objects)

# As a host without SSE2 compiles it.
add_executable(portable_branch_list_test branch_list_test.c ${PROJECT_SOURCE_DIR}/src/profgen/input/branch_list.c
  ${PROJECT_SOURCE_DIR}/src/profgen/input/scan.c ${PROJECT_SOURCE_DIR}/src/profgen/common/need.c)
target_compile_options(portable_branch_list_test PRIVATE -U__SSE2__)
target_include_directories(portable_branch_list_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(portable_branch_list_test PRIVATE framewright-internal ${CMOCKA_LIBRARY})
fw_register_test(portable_branch_list COMMAND portable_branch_list_test)

fw_add_test_program(print_instructions)
target_link_libraries(print_instructions PRIVATE fw_profgen_objects)

foreach(name modes ranges inputs faults perf clang)
  fw_add_python_test(${name})
endforeach()
fw_add_python_test(builds LABELS slow)
fw_add_python_test(differences LABELS slow)
fw_add_python_test(threads LABELS concurrent)
# It would build SQLite again, and it measures memory.
fw_add_python_test(sqlite LABELS unsanitized slow)
set_tests_properties(profgen/sqlite PROPERTIES COST 1000 TIMEOUT 900)
