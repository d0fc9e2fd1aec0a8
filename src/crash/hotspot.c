/* HotSpot exports a table of its structs' fields for debuggers. That leads to its table of flags,
 * and so to the variable behind -XX:+UseSignalChaining. */
#include "crash/hotspot.h"

#include "codemap/linker.h"

enum { MAX_ENTRIES = 1 << 14, MAX_NAME_SIZE = 32 };

struct jvm {
    struct local_memory memory;
    struct elf_image image;
};

/* 0 if it cannot be read. */
static uint64_t word_at(struct jvm *jvm, uint64_t address)
{
    uintptr_t word = 0;
    local_memory_read(&jvm->memory, address, &word, sizeof word);
    return word;
}

static uint64_t exported_word(struct jvm *jvm, const char *name)
{
    return word_at(jvm, elf_find_export(&jvm->image, name));
}

static bool points_at_name(struct jvm *jvm, uint64_t address, const char *name)
{
    char found[MAX_NAME_SIZE];
    return local_memory_read(&jvm->memory, word_at(jvm, address), found, strlen(name) + 1) &&
           memcmp(found, name, strlen(name) + 1) == 0;
}

/* One column of the entry for a field of the flags' struct, which was called Flag before JDK 11. */
static uint64_t flag_field(struct jvm *jvm, const char *field, const char *column)
{
    uint64_t entry = exported_word(jvm, "gHotSpotVMStructs");
    uint64_t stride = exported_word(jvm, "gHotSpotVMStructEntryArrayStride");
    uint64_t type = exported_word(jvm, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t name = exported_word(jvm, "gHotSpotVMStructEntryFieldNameOffset");
    for (unsigned i = 0; i < MAX_ENTRIES && word_at(jvm, entry + type) != 0; i++, entry += stride) {
        if ((points_at_name(jvm, entry + type, "JVMFlag") ||
             points_at_name(jvm, entry + type, "Flag")) &&
            points_at_name(jvm, entry + name, field))
            return word_at(jvm, entry + exported_word(jvm, column));
    }
    return 0;
}

bool hotspot_stop_chaining(signal_handler *handler)
{
    struct jvm jvm = {0};
    struct linker_entry entry;
    if (!linker_find(&jvm.memory, (uintptr_t)handler, false, &jvm.image, &entry) ||
        !elf_find_export(&jvm.image, "gHotSpotVMStructs"))
        return false;
    const char *const offset = "gHotSpotVMStructEntryOffsetOffset";
    const char *const address = "gHotSpotVMStructEntryAddressOffset";
    uint64_t name = flag_field(&jvm, "_name", offset);
    uint64_t variable = flag_field(&jvm, "_addr", offset);
    uint64_t flags = word_at(&jvm, flag_field(&jvm, "flags", address));
    uint64_t count = word_at(&jvm, flag_field(&jvm, "numFlags", address));

    /* The size of a flag differs between versions, so every word is tried as a flag's start. */
    const uint64_t max_flag_words = 8;
    for (uint64_t i = 0; i < MIN(count, MAX_ENTRIES) * max_flag_words; i++) {
        uint64_t flag = flags + i * sizeof(void *);
        struct elf_segment segment;
        if (!points_at_name(&jvm, flag + name, "UseSignalChaining"))
            continue;
        bool *is_chaining = pointer_at(word_at(&jvm, flag + variable));
        if (!elf_load_segment_at(&jvm.image, (uintptr_t)is_chaining, &segment) ||
            !(segment.flags & PF_W) || !*is_chaining)
            return false;
        *is_chaining = false;
        return true;
    }
    return false;
}
