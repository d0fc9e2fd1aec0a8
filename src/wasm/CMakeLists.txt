fw_add_objects(fw_wasm_objects module runtime interp wasi ir build opt x64 tier)
# A host function may throw. Without the second, a square root would look at errno.
target_compile_options(fw_wasm_objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fexceptions -fno-math-errno>)
# Merging the ends of the handlers would leave one jump for the processor to predict.
set_source_files_properties(interp/run.c PROPERTIES
  COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fno-crossjumping;-fno-gcse>")

# The engine is a client of the public libraries, and has a copy of base/ alone.
fw_add_objects(fw_base_objects ../base)
add_library(fw_base STATIC $<TARGET_OBJECTS:fw_base_objects>)
fw_add_library(framewright-wasm OBJECTS fw_wasm_objects USES fw_base
  NEEDS framewright-symbols framewright LINKS Zydis m pthread)
set_target_properties(framewright-wasm PROPERTIES
  FRAMEWRIGHT_DESCRIPTION "A WebAssembly engine whose frames every tool can see")
target_link_libraries(framewright-program PRIVATE framewright-wasm-internal)
