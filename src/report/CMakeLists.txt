find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT pprof.pb-c.c pprof.pb-c.h
  COMMAND ${PROTOC_C} --c_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR} pprof.proto
  DEPENDS pprof.proto VERBATIM)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/pprof.pb-c.c PROPERTIES COMPILE_OPTIONS -w)

file(GLOB page_files page/*)
set_source_files_properties(page.S PROPERTIES
  OBJECT_DEPENDS "${page_files}" COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_SOURCE_DIR})

fw_add_objects(fw_report_objects . crash)
target_sources(fw_report_objects PRIVATE pprof.pb-c.c)
target_include_directories(fw_report_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fw_report_objects PUBLIC framewright-symbols-internal jansson protobuf-c z
  Zydis)
target_link_libraries(framewright-program PRIVATE fw_report_objects)
