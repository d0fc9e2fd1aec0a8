fw_add_objects(fw_profgen_objects . common dwarf binary input profile generate preinline)
target_link_libraries(fw_profgen_objects PUBLIC framewright-symbols-internal Zydis md pthread)
target_link_libraries(framewright-program PRIVATE fw_profgen_objects)
