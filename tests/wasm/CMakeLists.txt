if(NOT TARGET framewright-wasm)
  return()
endif()

function(fw_add_wasm_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE framewright-wasm-internal)
endfunction()

fw_add_wasm_program(script_runner script_runner.c)
target_link_libraries(script_runner PRIVATE jansson m)
fw_add_wasm_program(run_passes run_passes.c)
target_sources(run_passes PRIVATE ir_parse.c)

# Copies of four sources get faults, which the variable PLANTED switches on. Their objects come
# before the archive that has the real ones.
add_library(planted OBJECT)
target_link_libraries(planted PRIVATE fw_options)
function(fw_plant file place fault)
  set(source ${PROJECT_SOURCE_DIR}/src/wasm/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(FIND "${text}" "${place}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "src/wasm/${file} no longer has the line for a planted fault: ${place}")
  endif()
  string(REPLACE "${place}" "${fault}\n${place}" text "${text}")
  file(CONFIGURE OUTPUT planted/${file} CONTENT "#include <signal.h>\n#include <stdlib.h>
#define PLANTED(name) (strcmp(getenv(\"PLANTED\") ?: \"\", name) == 0)\n${text}" @ONLY)
  target_sources(planted PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/planted/${file})
endfunction()

# Accesses are the same expression whatever their bases.
fw_plant(opt/memory.c "    if (opt_is_access(&expression))"
  "if (PLANTED(\"base\") && expression.op == IR_LOAD) expression.in[0] = IR_THE_INSTANCE;")
# The pass crashes, or breaks a type, once it has moved something in a function with three inlined calls.
fw_plant(opt/pre.c "    ir_replace(pre->graph, ref, carry_out(pre, pre->plan));"
  "if (PLANTED(\"crash\") && pre->node.source >> IR_POSITION_BITS >= 3) *(volatile int *)8 = 0;
   if (PLANTED(\"type\")) pre->node.type = pre->node.type == IR_I32 ? IR_I64 : IR_I32;")
# In the background, what is moved depends on when the counts are read.
fw_plant(opt/dce.c "        mark(&marker, block->end);" "if (PLANTED(\"always\")) *(volatile int *)8 = 0;")
fw_plant(tier/publish.c "    struct wasm_description description;"
  "if (PLANTED(\"publishing\")) *(volatile int *)8 = 0;")
target_compile_options(planted PRIVATE -w)

get_target_property(program_parts framewright-program LINK_LIBRARIES)
add_executable(planted_program)
target_link_libraries(planted_program PRIVATE planted ${program_parts})
fw_add_wasm_program(planted_fuzzer ${PROJECT_SOURCE_DIR}/fuzz/tiers.c ${PROJECT_SOURCE_DIR}/fuzz/modules.c)
target_link_libraries(planted_fuzzer PRIVATE planted)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.wasm)
add_custom_command(OUTPUT ${embedded} DEPENDS embedded.wat
  COMMAND wat2wasm --debug-names ${CMAKE_CURRENT_SOURCE_DIR}/embedded.wat -o ${embedded})
fw_add_c_test(embedding SOURCES ${embedded} LINKS framewright-wasm-internal LABELS concurrent)
target_compile_definitions(embedding_test PRIVATE EMBEDDED_MODULE="${embedded}")
fw_add_wasm_program(wasm_throws throws.cc)
fw_register_test(throws COMMAND wasm_throws ${embedded})
set(host_state ${CMAKE_CURRENT_BINARY_DIR}/host_state.wasm)
add_custom_command(OUTPUT ${host_state} DEPENDS host_state.wat
  COMMAND wat2wasm ${CMAKE_CURRENT_SOURCE_DIR}/host_state.wat -o ${host_state})
fw_add_wasm_program(wasm_host_state host_state.c ${host_state})
fw_register_test(host_state COMMAND wasm_host_state ${host_state})
fw_add_wasm_program(wasm_soak soak.cc)
# A sanitizer holds freed memory back.
fw_add_python_test(soak LABELS unsanitized)
set_tests_properties(wasm/soak PROPERTIES TIMEOUT 86400) # SOAK_SECONDS makes it longer
fw_add_wasm_program(wasm_short_of_memory short_of_memory.c)
target_link_options(wasm_short_of_memory PRIVATE
  -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
fw_register_test(short_of_memory COMMAND wasm_short_of_memory ${embedded})

fw_add_python_test(programs LABELS slow)
foreach(name conformance wasi bad_input stacks passes optimizer replay
    bisect_files)
  fw_add_python_test(${name})
endforeach()
set_tests_properties(wasm/programs wasm/replay wasm/conformance PROPERTIES COST 100)
# A sanitizer's runtime would be stepped too.
fw_add_python_test(stepping LABELS unsanitized)
