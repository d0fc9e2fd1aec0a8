find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_library(LIBUNWIND_LIBRARY libunwind.so.8 REQUIRED)
find_library(LLVM_LIBUNWIND_LIBRARY libunwind.so.1 HINTS /usr/lib/llvm-19/lib REQUIRED)

add_custom_command(OUTPUT functions.c DEPENDS generate.py VERBATIM
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/generate.py functions.c)
add_library(unwind_functions OBJECT functions.c)
target_include_directories(unwind_functions PRIVATE .)
target_compile_options(unwind_functions PRIVATE -O1 -g0 -fomit-frame-pointer)
set_target_properties(unwind_functions PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(unwind_loaded MODULE $<TARGET_OBJECTS:unwind_functions>)
set_target_properties(unwind_loaded PROPERTIES LINKER_LANGUAGE C)
target_link_options(unwind_loaded PRIVATE -Wl,-Bsymbolic,--build-id)

add_library(unwind_clearable SHARED clear.c $<TARGET_OBJECTS:fw_core_objects>)
target_link_libraries(unwind_clearable PRIVATE fw_options pthread)

add_library(unwind_at_malloc MODULE at_malloc.c)
target_link_libraries(unwind_at_malloc PRIVATE fw_options framewright ${LIBUNWIND_LIBRARY})

# The peers define some of the same names, so each has a program of its own.
function(add_stack_benchmark name)
  add_executable(unwind_${name} ${name}.c stacks.c $<TARGET_OBJECTS:unwind_functions>)
  target_link_libraries(unwind_${name} PRIVATE fw_options ${ARGN})
endfunction()
add_stack_benchmark(warm framewright ${LIBUNWIND_LIBRARY} pthread ${CMAKE_DL_LIBS})
add_stack_benchmark(cold unwind_clearable)
add_stack_benchmark(first framewright ${LLVM_LIBUNWIND_LIBRARY})
