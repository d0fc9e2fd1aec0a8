enable_language(CXX)

# These need no cmocka, so that they run on AArch64 too.
function(add_deopt_test source)
  cmake_path(GET source STEM name)
  add_executable(deopt_${name} ${source})
  target_include_directories(deopt_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
  target_compile_definitions(deopt_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(deopt_${name} PRIVATE framewright pthread)
  fw_register_test(${name} COMMAND deopt_${name} LABELS ${ARGN})
endfunction()

add_deopt_test(properties.c)
add_deopt_test(exits.c)
add_deopt_test(refusals.c)
add_deopt_test(lazy.c concurrent)
add_deopt_test(throws.cc)
