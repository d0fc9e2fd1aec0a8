/* dlvsym, unlike the dynamic linker, passes over a definition that lacks the version asked for. So
 * each function that the agent imports is looked up again, and its slot overwritten. The agent is
 * linked without RELRO for this. */
#include "preload/rebind.h"

#include <dlfcn.h>
#include <link.h>

#include "base/memory.h"

#ifdef __LP64__
typedef Elf64_Rela relocation;
enum { DT_RELOCATIONS = DT_RELA, DT_RELOCATIONS_SIZE = DT_RELASZ };
#define SYMBOL_OF ELF64_R_SYM
#else
typedef Elf32_Rel relocation;
enum { DT_RELOCATIONS = DT_REL, DT_RELOCATIONS_SIZE = DT_RELSZ };
#define SYMBOL_OF ELF32_R_SYM
#endif

extern const char __ehdr_start[] __attribute__((visibility("hidden")));

static uintptr_t dynamic_value(long tag)
{
    const ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_val;
}

/* The dynamic linker has added the load address to some of these. */
static const void *dynamic_table(long tag)
{
    uintptr_t base = (uintptr_t)__ehdr_start;
    uintptr_t value = dynamic_value(tag);
    return __ehdr_start + (value < base ? value : value - base);
}

static const char *version_name(ElfW(Half) index, const char *strings)
{
    const ElfW(Verneed) *library = dynamic_table(DT_VERNEED);
    for (uintptr_t left = dynamic_value(DT_VERNEEDNUM); left > 0; left--) {
        const ElfW(Vernaux) *version = (const void *)((const char *)library + library->vn_aux);
        for (unsigned i = 0; i < library->vn_cnt; i++) {
            if (version->vna_other == index)
                return strings + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
        library = (const void *)((const char *)library + library->vn_next);
    }
    return NULL;
}

static void rebind(const relocation *relocations, size_t size)
{
    const ElfW(Sym) *symbols = dynamic_table(DT_SYMTAB);
    const ElfW(Half) *versions = dynamic_table(DT_VERSYM);
    const char *strings = dynamic_table(DT_STRTAB);
    for (size_t i = 0; i < size / sizeof *relocations; i++) {
        size_t index = SYMBOL_OF(relocations[i].r_info);
        const char *version = version_name(versions[index], strings);
        if (!version || ELF64_ST_TYPE(symbols[index].st_info) != STT_FUNC)
            continue;
        void *function = dlvsym(RTLD_NEXT, strings + symbols[index].st_name, version);
        if (function)
            *(void **)pointer_at((uintptr_t)__ehdr_start + relocations[i].r_offset) = function;
    }
}

void rebind_to_libc(void)
{
    rebind(dynamic_table(DT_RELOCATIONS), dynamic_value(DT_RELOCATIONS_SIZE));
    rebind(dynamic_table(DT_JMPREL), dynamic_value(DT_PLTRELSZ));
}
