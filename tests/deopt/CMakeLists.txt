enable_language(CXX)
find_package(OpenCL REQUIRED)

# These need no cmocka, so that they run on AArch64 too.
foreach(source properties.c exits.c refusals.c lazy.c throws.cc areas.c kernels.c llvm_host.c
    crashing.c fibers.c)
  cmake_path(GET source STEM name)
  add_executable(deopt_${name} ${source})
  target_include_directories(deopt_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
  target_compile_definitions(deopt_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(deopt_${name} PRIVATE framewright pthread)
  if(FRAMEWRIGHT_SANITIZE)
    target_compile_options(deopt_${name} PRIVATE -fsanitize=${FRAMEWRIGHT_SANITIZE} -fno-sanitize-recover=all)
  endif()
endforeach()
target_sources(deopt_fibers PRIVATE switch_stack.S)
target_link_libraries(deopt_kernels PRIVATE OpenCL::OpenCL)

foreach(name properties exits refusals throws areas)
  fw_register_test(${name} COMMAND deopt_${name})
endforeach()
fw_register_test(lazy COMMAND deopt_lazy LABELS concurrent)
fw_register_test(fibers COMMAND deopt_fibers LABELS unsanitized) # they must be told of each switch
fw_register_test(kernels COMMAND deopt_kernels ${PROJECT_SOURCE_DIR} LABELS unsanitized) # PoCL leaks
set_property(TEST deopt/kernels APPEND PROPERTY ENVIRONMENT POCL_KERNEL_CACHE=0 POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl)
fw_add_python_test(llvm)
fw_add_python_test(hosts LABELS unsanitized) # gcc links its programs
fw_add_python_test(tools LABELS unsanitized) # it steps through the runtime
fw_add_python_test(aarch64 LABELS unsanitized slow) # it has a core of its own
