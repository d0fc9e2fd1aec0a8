# The installed tree names no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Framewright)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE prefix_from_pkgconfig)

get_property(libraries GLOBAL PROPERTY FRAMEWRIGHT_LIBRARIES)
foreach(name ${libraries})
  install(TARGETS ${name} ${name}-static EXPORT FramewrightTargets)
  get_target_property(description ${name} FRAMEWRIGHT_DESCRIPTION)
  get_target_property(needs ${name} FRAMEWRIGHT_NEEDS)
  list(JOIN needs " " needs)
  get_target_property(private_libs ${name} FRAMEWRIGHT_LINKS)
  list(TRANSFORM private_libs PREPEND -l)
  list(JOIN private_libs " " private_libs)
  configure_file(cmake/framewright.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(FRAMEWRIGHT_CORE_ONLY)
  list(APPEND left_out PATTERN symbols.h EXCLUDE)
endif()
if(NOT TARGET framewright-wasm)
  list(APPEND left_out PATTERN wasm.h EXCLUDE)
endif()
install(DIRECTORY include/framewright TYPE INCLUDE ${left_out})
install(EXPORT FramewrightTargets NAMESPACE Framewright:: FILE FramewrightConfig.cmake
  DESTINATION ${package_dir})
write_basic_package_version_file(FramewrightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/FramewrightConfigVersion.cmake DESTINATION ${package_dir})
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/framewright)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/framewright
  PATTERN CMakeLists.txt EXCLUDE)

if(NOT FRAMEWRIGHT_CORE_ONLY)
  install(TARGETS framewright-program)
endif()
