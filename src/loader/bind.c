/* An object binds as a shared library does: the first definition of a weak or common symbol wins,
 * unless the symbol is hidden. That is also how objects come to share a COMDAT group. */
#include <dlfcn.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "jit/code_writer.h"
#include "loader/link.h"

#pragma weak dlsym
#pragma weak dlerror

static uint64_t ask_for(const struct link *link, const char *name)
{
    if (link->options.resolve)
        return (uintptr_t)link->options.resolve(link->options.context, name);
    void *address = dlsym ? dlsym(RTLD_DEFAULT, name) : NULL;
    if (!address && dlerror)
        dlerror(); /* the program's next call would take this error for its own */
    return (uintptr_t)address;
}

/* Of those that a static linker would define, or 0. */
static uint64_t provided_address(const struct link *link, const char *name)
{
    if (link->request->extra_symbol && strcmp(name, link->request->extra_symbol) == 0)
        return link->request->extra_address;
    if (strcmp(name, "_GLOBAL_OFFSET_TABLE_") == 0 || strcmp(name, "__dso_handle") == 0)
        return link->got;
    return strcmp(name, "atexit") == 0 || strcmp(name, "__cxa_atexit") == 0 ? link->stubs.start : 0;
}

/* A linker defines __start_NAME and __stop_NAME around the section of that name. */
static fw_status find_section_edge(const struct link *link, const struct object_symbol *symbol,
                                   uint64_t *address)
{
    const struct relocatable *object = &link->object;
    struct bytes whole = bytes_of_string(symbol->name);
    bool is_stop = bytes_start_with(whole, "__stop_");
    if (!is_stop && !bytes_start_with(whole, "__start_"))
        return FW_OK;
    const char *name = symbol->name + strlen(is_stop ? "__stop_" : "__start_");
    for (size_t i = 1; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->kind == SECTION_NOT_LOADED || strcmp(section->name, name) != 0)
            continue;
        if (*address != 0)
            return REFUSE(object, symbol->entry,
                          "\"%.200s\": several sections of that name are not supported",
                          symbol->name);
        *address = link->section_addresses[i] + (is_stop ? section->size : 0);
    }
    return FW_OK;
}

/* Mach-O code checks its stack against a variable that glibc for x86-64 lacks. The GOT's first word
 * is free, and cannot be overwritten. Its low byte is 0, so strings stop there. */
static uint64_t stack_guard_address(const struct link *link, const char *name)
{
    if (strcmp(name, "__stack_chk_guard") != 0)
        return 0;
    memcpy(pointer_at(link->got + 1), (const uint8_t *)getauxval(AT_RANDOM) + 1,
           sizeof(void *) - 1);
    return link->got;
}

static bool is_near(const struct link *link, uint64_t address)
{
    uint64_t low = MIN(address, link->segments[SEGMENT_CODE].start);
    return MAX(address, link->segments[SEGMENT_DATA].end) - low < link->arch->reach;
}

static fw_status resolve(const struct link *link, const struct object_symbol *symbol,
                         struct linked_symbol *linked)
{
    const struct relocatable *object = &link->object;
    enum section_kind kind = symbol->place == SYMBOL_IN_SECTION
                                 ? object->sections.items[symbol->section].kind
                                 : SECTION_DATA;
    if (kind == SECTION_NOT_LOADED)
        return linked->is_used
                   ? CORRUPT(object, symbol->entry, "\"%.200s\" is used, but %.100s is not loaded",
                             symbol->name, object->sections.items[symbol->section].name)
                   : FW_OK;
    if (symbol->place == SYMBOL_UNDEFINED) {
        if (linked->is_used)
            TRY(find_section_edge(link, symbol, &linked->address));
        if (linked->is_used && linked->address == 0)
            linked->address = provided_address(link, symbol->name) ?: ask_for(link, symbol->name) ?: stack_guard_address(link, symbol->name);
        if (linked->address != 0 || !linked->is_used || symbol->is_weak)
            return FW_OK;
        object_error(object, symbol->entry, "undefined symbol \"%.400s\"", symbol->name);
        return FW_ERROR_UNDEFINED;
    }
    uint64_t other = symbol_may_be_foreign(symbol) ? ask_for(link, symbol->name) : 0;
    /* A copy of what never changes serves as well as one that is out of reach. */
    bool prefers_own =
        kind != SECTION_DATA && (linked->needs & NEEDS_NEAR_TARGET) && !is_near(link, other);
    linked->address = other != 0 && !prefers_own ? other : linked->own;
    return FW_OK;
}

static uint64_t slot_address(const struct link *link, const struct linked_symbol *symbol)
{
    return symbol->slot ? link->got + symbol->slot * sizeof(uint64_t) : 0;
}

static uint64_t stub_address(const struct link *link, const struct linked_symbol *symbol)
{
    const struct link_arch *arch = link->arch;
    return symbol->stub ? link->stubs.start + arch->thunk_size +
                              (uint64_t)(symbol->stub - 1) * arch->stub_size
                        : 0;
}

static fw_status bind_symbol(const struct link *link, size_t index)
{
    const struct object_symbol *symbol = &link->object.symbols.items[index];
    struct linked_symbol *linked = &link->symbols[index];
    if (symbol->place == SYMBOL_IN_SECTION || symbol->place == SYMBOL_ABSOLUTE)
        linked->own = link->section_addresses[symbol->section] + symbol->value;
    TRY(resolve(link, symbol, linked));
    uint64_t *slot = pointer_at(slot_address(link, linked));
    if (slot)
        *slot = linked->address;
    if (linked->stub)
        link->arch->write_stub(pointer_at(stub_address(link, linked)), slot);
    return FW_OK;
}

static fw_status relocate(const struct link *link, const struct object_relocation *relocation)
{
    const struct relocatable *object = &link->object;
    const struct object_section *section = &object->sections.items[relocation->section];
    const struct object_symbol *symbol = &object->symbols.items[relocation->symbol];
    const struct linked_symbol *linked = &link->symbols[relocation->symbol];
    /* A table describes the object's own code, even if that is never called. */
    bool wants_own = section->kind == SECTION_EH_FRAME && symbol->place == SYMBOL_IN_SECTION;
    struct relocation_values values = {
        .symbol = wants_own ? linked->own : linked->address,
        .addend = (uint64_t)relocation->addend - link->symbols[relocation->subtracted].own,
        .place = link->section_addresses[relocation->section] + relocation->offset,
        .got = link->got,
        .slot = slot_address(link, linked),
        .stub = stub_address(link, linked),
        .symbol_size = symbol->size};
    if (object->symbols.items[relocation->subtracted].place == SYMBOL_UNDEFINED)
        return CORRUPT(object, relocation->entry, "a relocation subtracts an undefined symbol");
    if (link->arch->apply(relocation->type, pointer_at(values.place), &values))
        return FW_OK;
    return CORRUPT(object, relocation->entry,
                   "%.100s+0x%" PRIx64 ": %s cannot reach \"%.200s\" at 0x%" PRIx64 "%+" PRId64
                   ", which is out of range%s",
                   section->name, relocation->offset, link->arch->kind_of(relocation->type)->name,
                   *symbol->name ? symbol->name : object->sections.items[symbol->section].name,
                   values.symbol, relocation->addend,
                   values.symbol != linked->own ? "; compile with -fPIC or -mcmodel=large" : "");
}

static bool protect(struct range range, int protection)
{
    return mprotect(pointer_at(range.start), (size_t)(range.end - range.start), protection) == 0;
}

fw_status link_bind(struct link *link, uint64_t at_exit, uint64_t owner)
{
    const struct relocatable *object = &link->object;
    link->arch->write_thunk(pointer_at(link->stubs.start), at_exit, owner);
    for (size_t i = 0; i < object->symbols.count; i++)
        TRY(bind_symbol(link, i));
    for (size_t i = 0; i < object->relocations.count; i++)
        TRY(relocate(link, &object->relocations.items[i]));
    uint64_t code = link->segments[SEGMENT_CODE].start;
    code_synchronize(pointer_at(code), (size_t)(link->stubs.end - code));
    return protect(link->segments[SEGMENT_CODE], PROT_READ | PROT_EXEC) &&
                   protect(link->segments[SEGMENT_CONSTANT], PROT_READ)
               ? FW_OK
               : FAIL_ERRNO(object->error, "%s: cannot protect its pages (see vm.max_map_count)",
                            object->name);
}
