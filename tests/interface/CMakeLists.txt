if(NOT FRAMEWRIGHT_ARCH STREQUAL x86_64)
  return()
endif()

# The record is of the plain build.
fw_add_python_test(released LABELS unsanitized)
fw_add_python_test(stored)

fw_add_test_program(short_of_memory)
target_include_directories(short_of_memory PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_options(short_of_memory PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
fw_register_test(short_of_memory COMMAND short_of_memory)
