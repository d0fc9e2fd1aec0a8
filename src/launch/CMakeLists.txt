fw_add_objects(fw_launch_objects .)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE libdir_from_bindir)
target_compile_definitions(fw_launch_objects PRIVATE
  AGENT_FROM_PROGRAM="${libdir_from_bindir}/framewright/libframewright-agent.so")
target_link_libraries(framewright-program PRIVATE fw_launch_objects)
