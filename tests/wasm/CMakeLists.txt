if(NOT TARGET framewright-wasm)
  return()
endif()

function(fw_add_wasm_program name)
  add_executable(${name} ${name}.c ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE framewright-wasm-internal)
endfunction()

fw_add_wasm_program(script_runner)
target_link_libraries(script_runner PRIVATE jansson)
