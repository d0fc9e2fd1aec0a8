fw_add_objects(fw_agent_objects .)
add_library(framewright-agent MODULE)
# Some stand-ins must end in a tail call: dlopen looks at its caller, and vfork returns twice.
target_compile_options(fw_agent_objects PRIVATE -O2 -foptimize-sibling-calls)
set(core framewright-internal)

# The agent goes into programs that have no sanitizer's runtime, so it gets a plain copy of the core.
if(FRAMEWRIGHT_SANITIZE)
  list(TRANSFORM FRAMEWRIGHT_CORE_FOLDERS PREPEND ../ OUTPUT_VARIABLE folders)
  fw_add_objects(fw_plain_core_objects ${folders})
  add_library(fw_plain_core STATIC $<TARGET_OBJECTS:fw_plain_core_objects>)
  set(core fw_plain_core)
  set_target_properties(fw_plain_core_objects fw_agent_objects framewright-agent PROPERTIES
    FRAMEWRIGHT_UNSANITIZED ON)
endif()

# The version of libc's oldest functions. The dynamic linker takes a library's first version for a
# default, so another comes before it.
set(base_of_x86_64 GLIBC_2.2.5)
set(base_of_aarch64 GLIBC_2.17)
set(base_of_arm GLIBC_2.4)
set(base ${base_of_${FRAMEWRIGHT_ARCH}})
target_compile_definitions(fw_agent_objects PRIVATE LIBC_BASE_VERSION="${base}")
file(CONFIGURE OUTPUT versions.map CONTENT "FRAMEWRIGHT_AGENT {};\n${base} {};\n")
target_link_options(framewright-agent PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)

target_link_libraries(framewright-agent PRIVATE fw_agent_objects ${core} pthread dl)
target_link_options(framewright-agent PRIVATE
  -Wl,--gc-sections,--exclude-libs,ALL,-Bsymbolic,-z,now,-z,norelro,-z,initfirst)
set_target_properties(framewright-agent PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${FRAMEWRIGHT_AGENT_DIR})
install(TARGETS framewright-agent DESTINATION ${FRAMEWRIGHT_AGENT_DIR})
