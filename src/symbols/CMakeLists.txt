fw_add_objects(fw_symbols_objects .)
fw_add_library(framewright-symbols OBJECTS fw_symbols_objects USES framewright-internal
  LINKS dw elf deflate iberty lzma z dl)
set_target_properties(framewright-symbols PROPERTIES
  FRAMEWRIGHT_DESCRIPTION "From an address to its function, file, line and inlined calls")
target_link_libraries(framewright-program PRIVATE framewright-symbols-internal)
