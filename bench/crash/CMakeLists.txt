add_executable(crash_calls calls.c)
target_link_libraries(crash_calls PRIVATE framewright)
add_executable(crash_threads threads.c)
target_link_libraries(crash_threads PRIVATE framewright pthread)
