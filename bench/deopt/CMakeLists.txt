enable_language(CXX)
add_executable(deopt_bench exits.c throws.cc)
target_include_directories(deopt_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests/deopt ${PROJECT_SOURCE_DIR}/tests/support)
target_link_libraries(deopt_bench PRIVATE framewright-internal)
