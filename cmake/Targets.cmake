# How the project's code is compiled, and how folders become libraries.

# The build tree has the installed layout, so that the program finds its agent in both.
set(FRAMEWRIGHT_AGENT_DIR ${CMAKE_INSTALL_LIBDIR}/framewright)

foreach(arch x86_64 aarch64 arm)
  check_symbol_exists(__${arch}__ "" FRAMEWRIGHT_IS_${arch})
  if(FRAMEWRIGHT_IS_${arch})
    set(FRAMEWRIGHT_ARCH ${arch})
  endif()
endforeach()

add_library(fw_options INTERFACE)
target_include_directories(fw_options INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fw_options INTERFACE _GNU_SOURCE FRAMEWRIGHT_VERSION="${PROJECT_VERSION}"
  $<$<EQUAL:${CMAKE_SIZEOF_VOID_P},4>:_FILE_OFFSET_BITS=64>)
# Lazy binding would run the dynamic linker on a signal handler's stack, hence -fno-plt.
# Pairing the stores that set up a walk makes the loads after them wait, hence no SLP vectorizer.
target_compile_options(fw_options INTERFACE
  $<$<COMPILE_LANGUAGE:C>:-std=gnu11 -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
    -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla>
  -fno-tree-slp-vectorize -fno-strict-aliasing -fno-plt -fasynchronous-unwind-tables
  -ffunction-sections -fdata-sections)
if(FRAMEWRIGHT_SANITIZE)
  set(sanitize
    "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:FRAMEWRIGHT_UNSANITIZED>>>:-fsanitize=${FRAMEWRIGHT_SANITIZE}>")
  target_compile_options(fw_options INTERFACE ${sanitize} -fno-sanitize-recover=all)
  target_link_options(fw_options INTERFACE ${sanitize})
endif()

# fw_add_objects(NAME FOLDER...): the sources of these folders under src/, as an object library.
function(fw_add_objects name)
  add_library(${name} OBJECT)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.[cS])
    # Every host reads every architecture's code, but runs only its own assembly.
    if(folder MATCHES "arch/(.+)" AND NOT CMAKE_MATCH_1 STREQUAL FRAMEWRIGHT_ARCH)
      list(FILTER sources EXCLUDE REGEX "\\.S$")
    endif()
    target_sources(${name} PRIVATE ${sources})
  endforeach()
  target_link_libraries(${name} PUBLIC fw_options)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

# fw_add_library(NAME OBJECTS target [USES archive] [NEEDS name...] [LINKS library...]) makes:
#   NAME           the shared library
#   NAME-static    the archive for users, in which only the public names are global
#   NAME-internal  an archive with every name, for the program and the tests
# What the objects need of the USES archive is copied in, hidden. Each of the three links the
# same form of our libraries in NEEDS.
function(fw_add_library name)
  cmake_parse_arguments(arg "" "OBJECTS;USES" "NEEDS;LINKS" ${ARGN})
  set(objects $<TARGET_OBJECTS:${arg_OBJECTS}>)

  add_library(${name}-internal STATIC ${objects})
  list(TRANSFORM arg_NEEDS APPEND -internal OUTPUT_VARIABLE needed)
  target_link_libraries(${name}-internal PUBLIC fw_options ${needed} ${arg_USES} ${arg_LINKS})

  add_library(${name} SHARED ${objects})
  target_link_libraries(${name} PRIVATE fw_options ${arg_USES} ${arg_LINKS} PUBLIC ${arg_NEEDS})
  if(arg_NEEDS)
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
  target_link_options(${name} PRIVATE -Wl,--gc-sections,--exclude-libs,ALL,-z,now)

  set(merged ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  if(arg_USES)
    set(used_archive $<TARGET_FILE:${arg_USES}>)
  endif()
  # src/crash/message.c explains the symbol that is renamed.
  add_custom_command(OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects} ${used_archive}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden
      --redefine-sym fw_static_abort_message=__abort_msg ${merged}
    DEPENDS ${arg_OBJECTS} ${objects} ${arg_USES}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name}-static STATIC ${merged})
  list(TRANSFORM arg_NEEDS APPEND -static OUTPUT_VARIABLE needed)
  target_link_libraries(${name}-static INTERFACE ${needed} ${arg_LINKS})
  set_target_properties(${name} PROPERTIES
    FRAMEWRIGHT_NEEDS "${arg_NEEDS}" FRAMEWRIGHT_LINKS "${arg_LINKS}")

  foreach(target ${name} ${name}-static)
    target_include_directories(${target} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} LINKER_LANGUAGE C VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR}
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}
      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
    if(FRAMEWRIGHT_SANITIZE)
      target_link_options(${target} INTERFACE -fsanitize=${FRAMEWRIGHT_SANITIZE})
    endif()
    add_library(Framewright::${target} ALIAS ${target})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY FRAMEWRIGHT_LIBRARIES ${name})
endfunction()
