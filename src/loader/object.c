/* The life of a loaded object: the steps of loading, its symbols, constructors and destructors. */
#include <elf.h>
#include <stdatomic.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/interner.h"
#include "loader/link.h"
#include "loader/read.h"

typedef void initializer(int count, char **arguments, char **environment);

/* A section of constructors or destructors. */
struct routines {
    uint64_t address, count;
    uint64_t order;
    bool is_reversed;
};

typedef VECTOR(struct routines) routines_vector;

struct exit_call {
    struct exit_call *next;
    void (*function)(void *);
    void *argument;
};

struct fw_object {
    fw_jit *jit;
    fw_code *code;
    struct object_memory memory;
    struct interner names;
    VECTOR(uint64_t) addresses; /* of each name */
    routines_vector constructors, destructors;
    _Atomic(struct exit_call *) exit_calls;
};

/* The C library would make these calls at exit even after the object has gone. */
static int add_exit_call(void (*function)(void *), void *argument, fw_object *object)
{
    struct exit_call *call = malloc(sizeof *call);
    if (!call)
        return -1;
    *call = (struct exit_call){atomic_load(&object->exit_calls), function, argument};
    while (!atomic_compare_exchange_weak(&object->exit_calls, &call->next, call)) {
    }
    return 0;
}

/* The last first. Each may add more. */
static UNSANITIZED void make_exit_calls(fw_object *object)
{
    for (struct exit_call *call; (call = atomic_load(&object->exit_calls));) {
        atomic_store(&object->exit_calls, call->next);
        call->function(call->argument);
        free(call);
    }
}

/* UBSan would look for a signature before each function. */
static UNSANITIZED void run_routines(const routines_vector *all, bool backwards)
{
    for (size_t i = 0; i < all->count; i++) {
        const struct routines *list = &all->items[backwards ? all->count - 1 - i : i];
        for (uint64_t j = 0; j < list->count; j++) {
            uint64_t index = backwards != list->is_reversed ? list->count - 1 - j : j;
            initializer *routine;
            memcpy((void *)&routine, pointer_at(list->address + index * sizeof routine),
                   sizeof routine);
            if (routine)
                routine(0, (char *[]){NULL}, environ);
        }
    }
}

static int compare_routines(const void *left, const void *right)
{
    return THREE_WAY(((const struct routines *)left)->order,
                     ((const struct routines *)right)->order);
}

static bool list_routines(const struct link *link, enum section_kind kind, routines_vector *all)
{
    for (size_t i = 0; i < link->object.sections.count; i++) {
        const struct object_section *section = &link->object.sections.items[i];
        struct routines list = {link->section_addresses[i], section->size / sizeof(void *),
                                (uint64_t)section->priority << 32 | i, section->is_reversed};
        if (section->kind == kind && !vector_push(all, list))
            return false;
    }
    vector_sort(all, compare_routines);
    return true;
}

static bool list_symbols(const struct link *link, fw_object *object)
{
    for (size_t i = 0; i < link->object.symbols.count; i++) {
        const struct object_symbol *symbol = &link->object.symbols.items[i];
        if (!symbol->is_global || symbol->place == SYMBOL_UNDEFINED)
            continue;
        uint32_t index = interner_add(&object->names, bytes_of_string(symbol->name));
        if (index == NO_INDEX || (index == object->addresses.count &&
                                  !vector_push(&object->addresses, link->symbols[i].address)))
            return false;
    }
    return true;
}

static fw_status load(struct link *link, fw_object *object)
{
    if (link->object.is_linked)
        return REFUSE(&link->object, offsetof(Elf64_Ehdr, e_type),
                      "it is linked already; use dlopen or fw_object_create_linked");
    fw_status status = link_place(link);
    object->memory = link->memory;
    TRY(status);
    TRY(link_bind(link, (uintptr_t)add_exit_call, (uintptr_t)object));
    return (link->options.flags & FW_OBJECT_NO_CONSTRUCTORS) ||
                   (list_routines(link, SECTION_CONSTRUCTORS, &object->constructors) &&
                    list_routines(link, SECTION_DESTRUCTORS, &object->destructors))
               ? FW_OK
               : FAIL_MEMORY(link->object.error);
}

static fw_status adopt(struct link *link)
{
    const struct relocatable *file = &link->object;
    if (file->is_macho)
        return REFUSE(file, 0, "a Mach-O file that another linker has loaded is not supported");
    const struct object_section *unplaced = NULL;
    bool has_code = false;
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct object_section *section = &file->sections.items[i];
        link->section_addresses[i] = section->kind == SECTION_NOT_LOADED ? 0 : section->address;
        has_code |= section->kind == SECTION_CODE && section->address != 0;
        if (section->kind == SECTION_CODE && section->address == 0 && section->size > 0)
            unplaced = section;
    }
    if (unplaced && !has_code)
        return CORRUPT(file, unplaced->header, "the header of %.100s has no address",
                       unplaced->name);
    for (size_t i = 0; i < file->symbols.count; i++) {
        const struct object_symbol *symbol = &file->symbols.items[i];
        uint64_t base = link->section_addresses[symbol->section];
        if (base != 0 || symbol->place == SYMBOL_ABSOLUTE)
            link->symbols[i].address = base + symbol->value;
    }
    return FW_OK;
}

static fw_status link_object(struct link *link, fw_object *object)
{
    const struct object_request *request = link->request;
    struct relocatable *file = &link->object;
    TRY(object_read(file, !request->is_linked, &link->arch));
    if (link->arch->elf_machine != NATIVE_ARCH->elf_machine)
        return REFUSE(file, 0, "its architecture is not that of this process");
    link->section_addresses = calloc(file->sections.count, sizeof *link->section_addresses);
    link->symbols = calloc(file->symbols.count, sizeof *link->symbols);
    if (!link->section_addresses || !link->symbols)
        return FAIL_MEMORY(file->error);
    TRY(request->is_linked ? adopt(link) : load(link, object));
    TRY(list_symbols(link, object) ? link_publish(link, &object->code) : FAIL_MEMORY(file->error));
    return request->on_published ? request->on_published(request->context, link, object->code)
                                 : FW_OK;
}

void object_discard(fw_object *object)
{
    for (struct exit_call *call = atomic_load(&object->exit_calls), *next; call; call = next) {
        next = call->next;
        free(call);
    }
    fw_jit_retire(object->jit, object->code);
    object_memory_release(object->jit, object->memory);
    interner_deinit(&object->names);
    vector_deinit(&object->addresses);
    vector_deinit(&object->constructors);
    vector_deinit(&object->destructors);
    free(object);
}

fw_status object_create(fw_jit *jit, const struct object_request *request, fw_object **object,
                        fw_error *error)
{
    *object = NULL;
    struct link link = {request, .object = {.file = request->file, .error = error}, .jit = jit};
    TRY(options_copy(request->options, &link.options, sizeof link.options, error));
    if (link.options.flags & ~(unsigned)FW_OBJECT_NO_CONSTRUCTORS)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the options have flags of a later version");
    link.object.name = link.options.name ?: "the object";
    fw_object *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    made->jit = jit;
    fw_status status = link_object(&link, made);
    relocatable_deinit(&link.object);
    free(link.section_addresses);
    free(link.symbols);
    if (status != FW_OK) {
        object_discard(made);
        return status;
    }
    *object = made;
    run_routines(&made->constructors, false);
    return FW_OK;
}

fw_status fw_object_create(fw_jit *jit, const void *bytes, size_t size,
                           const fw_object_options *options, fw_object **object, fw_error *error)
{
    return object_create(jit, &(struct object_request){{bytes, size}, options, .is_linked = false},
                         object, error);
}

fw_status fw_object_create_linked(fw_jit *jit, const void *bytes, size_t size,
                                  const fw_object_options *options, fw_object **object,
                                  fw_error *error)
{
    return object_create(jit, &(struct object_request){{bytes, size}, options, .is_linked = true},
                         object, error);
}

void *fw_object_symbol(const fw_object *object, const char *name)
{
    uint32_t index = interner_find(&object->names, bytes_of_string(name));
    return index == NO_INDEX ? NULL : pointer_at(object->addresses.items[index]);
}

void fw_object_destroy(fw_object *object)
{
    if (!object)
        return;
    make_exit_calls(object);
    run_routines(&object->destructors, true);
    make_exit_calls(object);
    object_discard(object);
}
