# In the order of the library's code. A first walk pays a page fault for each 64 KB that it spans.
set(FRAMEWRIGHT_CORE_FOLDERS base arch arch/x86_64 codemap unwind tables object
  arch/linked arch/aarch64 arch/arm jit loader loader/x86_64 loader/aarch64 capture sample crash
  replay)
if(NOT FRAMEWRIGHT_ARCH STREQUAL arm)
  list(APPEND FRAMEWRIGHT_CORE_FOLDERS deopt deopt/${FRAMEWRIGHT_ARCH})
endif()
fw_add_objects(fw_core_objects ${FRAMEWRIGHT_CORE_FOLDERS})
fw_add_library(framewright OBJECTS fw_core_objects LINKS pthread)
# A signal, or the end of a thread, may call it at any time. That holds for a library with a copy too.
target_link_options(framewright PRIVATE -Wl,-z,nodelete)
target_link_options(framewright-static INTERFACE -Wl,-z,nodelete)
set_target_properties(framewright PROPERTIES
  FRAMEWRIGHT_DESCRIPTION "Stack walks and sampling that are safe in a signal handler")

if(FRAMEWRIGHT_CORE_ONLY)
  if(CMAKE_CROSSCOMPILING AND FRAMEWRIGHT_HAS_GLIBC)
    add_subdirectory(preload)
  endif()
  return()
endif()

fw_add_objects(fw_program_objects cli)
add_executable(framewright-program)
target_link_libraries(framewright-program PRIVATE fw_program_objects framewright-internal)
set_target_properties(framewright-program PROPERTIES
  OUTPUT_NAME framewright RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})

foreach(folder symbols check preload inspect launch report profgen)
  add_subdirectory(${folder})
endforeach()
if(FRAMEWRIGHT_ARCH STREQUAL x86_64)
  add_subdirectory(wasm)
else()
  set_source_files_properties(cli/guest.c cli/guest_options.c cli/run.c cli/replay.c cli/bisect.c
    PROPERTIES HEADER_FILE_ONLY ON)
endif()
add_dependencies(framewright-program framewright-agent)
