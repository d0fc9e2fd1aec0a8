if(NOT FRAMEWRIGHT_ARCH STREQUAL x86_64)
  return()
endif()

# The record is of the plain build.
fw_add_python_test(released LABELS unsanitized)
fw_add_python_test(stored)
