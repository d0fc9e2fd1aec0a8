fw_add_objects(fw_agent_objects .)
add_library(framewright-agent MODULE)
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

target_link_libraries(framewright-agent PRIVATE fw_agent_objects ${core} pthread dl)
target_link_options(framewright-agent PRIVATE
  -Wl,--gc-sections,--exclude-libs,ALL,-Bsymbolic,-z,now,-z,norelro,-z,initfirst)
set_target_properties(framewright-agent PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${FRAMEWRIGHT_AGENT_DIR})
install(TARGETS framewright-agent DESTINATION ${FRAMEWRIGHT_AGENT_DIR})
