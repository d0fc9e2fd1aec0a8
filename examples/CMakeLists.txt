# Builds against an installed Framewright: cmake -S examples -B DIR -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.21)
project(FramewrightExamples C CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(Framewright REQUIRED)
endif()

if(TARGET Framewright::framewright-symbols)
  add_library(heap_profile MODULE heap_profile.c)
  target_compile_definitions(heap_profile PRIVATE _GNU_SOURCE)
  target_link_libraries(heap_profile Framewright::framewright Framewright::framewright-symbols)
endif()

add_executable(self_profile self_profile.c)
target_link_libraries(self_profile Framewright::framewright)

add_executable(tiny_jit tiny_jit.cc)
target_link_libraries(tiny_jit Framewright::framewright)

add_executable(crash_report crash_report.c)
target_link_libraries(crash_report Framewright::framewright)

add_executable(tiny_language tiny_language/main.c tiny_language/interpreter.c tiny_language/compiler.c
  tiny_language/dumps.c)
target_link_libraries(tiny_language Framewright::framewright)

if(TARGET Framewright::framewright-wasm)
  add_executable(wasm_host wasm/host.c)
  target_link_libraries(wasm_host Framewright::framewright-wasm)
endif()

find_library(TCC_LIBRARY tcc)
if(TCC_LIBRARY AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(tcc_host tcc/host.c)
  target_compile_definitions(tcc_host PRIVATE _GNU_SOURCE)
  target_link_libraries(tcc_host Framewright::framewright ${TCC_LIBRARY})
endif()

find_package(OpenCL)
if(OpenCL_FOUND)
  add_executable(kernel kernel/main.c)
  target_link_libraries(kernel Framewright::framewright OpenCL::OpenCL)
endif()
