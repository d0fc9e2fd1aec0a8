if(TARGET framewright-wasm)
  add_executable(compile_bench compile.c)
  target_link_libraries(compile_bench PRIVATE framewright-wasm-internal)
endif()
