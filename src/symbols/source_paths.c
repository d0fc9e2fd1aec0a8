#include "symbols/source_paths.h"

#include <dwarf.h>

/* libdw has put the folder there already if the file lies directly in it. */
static bool lies_in(const char *name, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(name, folder, length) == 0 && strrchr(name, '/') == name + length;
}

static const char *join(struct arena *arena, Dwarf_Die *unit, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!folder || !*folder || lies_in(name, folder))
        return name;
    return arena_format(arena, "%s%s%s", folder, strchr(folder, '\0')[-1] == '/' ? "" : "/", name);
}

const char *source_paths_get(struct source_paths *paths, Dwarf_Die *unit, const char *name)
{
    if (name[0] == '/')
        return name;
    uintptr_t key = (uintptr_t)name;
    uint32_t index = interner_find(&paths->names, KEY_OF(key));
    if (index != NO_INDEX)
        return paths->paths.items[index];
    const char *path = join(&paths->arena, unit, name);
    bool is_kept = path && vector_reserve(&paths->paths, paths->paths.count + 1) &&
                   interner_add(&paths->names, KEY_OF(key)) != NO_INDEX &&
                   vector_push(&paths->paths, path);
    return is_kept ? path : NULL;
}

void source_paths_deinit(struct source_paths *paths)
{
    interner_deinit(&paths->names);
    vector_deinit(&paths->paths);
    arena_deinit(&paths->arena);
}
