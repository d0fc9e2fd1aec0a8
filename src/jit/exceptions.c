/* Nothing is registered until it has to be, not even a trial: after one __register_frame, libgcc 12
 * takes a mutex for each frame of every throw. */
#include "jit/exceptions.h"

#include <dlfcn.h>

#include "jit/search_table.h"

struct frame_bases {
    void *text, *data, *function;
};

/* Those that the program is linked with, if any. */
void linked_register(const void *frames) __asm__("__register_frame") __attribute__((weak));
void linked_deregister(const void *frames) __asm__("__deregister_frame") __attribute__((weak));
const void *linked_find(uintptr_t pc, struct frame_bases *bases) __asm__("_Unwind_Find_FDE")
    __attribute__((weak));

#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror

enum { MAX_UNWINDERS = 3 };

struct unwinder {
    __typeof__(linked_register) *add, *remove;
    __typeof__(linked_find) *find;
    bool takes_sections; /* as libgcc does; LLVM's takes one FDE */
};

static struct unwinders {
    bool are_found;
    unsigned count;
    struct unwinder items[MAX_UNWINDERS];
} unwinders;

/* Registers the first of two FDEs, for "code" on this stack, and sees which can be found. */
static bool try_out(struct unwinder *unwinder)
{
    _Alignas(void *) uint8_t section[128];
    struct writer out = writer_of(section, sizeof section);
    struct cfi_writer tables = {.out = &out};
    struct cfi_entry entry = {.start = (uintptr_t)section, .size = 4, .data_alignment = 1};
    const uint8_t *first = section + cfi_write_entry(&tables, &entry);
    entry.start += entry.size;
    const uint8_t *second = section + cfi_write_entry(&tables, &entry);
    cfi_write_terminator(&tables);

    struct frame_bases bases;
    unwinder->add(first);
    bool works = unwinder->find((uintptr_t)section + 1, &bases) == first;
    unwinder->takes_sections = unwinder->find((uintptr_t)entry.start + 1, &bases) == second;
    unwinder->remove(first);
    return works;
}

static void consider(struct unwinders *found, struct unwinder unwinder)
{
    for (unsigned i = 0; i < found->count; i++) {
        if (found->items[i].add == unwinder.add)
            return;
    }
    if (unwinder.add && unwinder.remove && unwinder.find && try_out(&unwinder))
        found->items[found->count++] = unwinder;
}

static void consider_library(struct unwinders *found, const char *name, int flags)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
    if (library)
        consider(found, (struct unwinder){dlsym(library, "__register_frame"),
                                          dlsym(library, "__deregister_frame"),
                                          dlsym(library, "_Unwind_Find_FDE"), false});
    dlerror(); /* the program's next call would take an error for its own */
}

void exceptions_find_unwinders(void)
{
    jit_unlock();
    struct unwinders found = {.are_found = true};
    consider(&found, (struct unwinder){linked_register, linked_deregister, linked_find, false});
    if (dlopen && dlsym) {
        /* A C program gets this one later, with its first pthread_exit or C++ plugin. */
        consider_library(&found, "libgcc_s.so.1", 0);
        consider_library(&found, "libunwind.so.1", RTLD_NOLOAD);
    }
    jit_lock();
    if (!unwinders.are_found)
        unwinders = found;
}

bool exceptions_can_add(const fw_jit *jit, fw_code *batch)
{
    struct run run;
    uint64_t taken_end = 0;
    for (uint32_t index = 0; !unwinders.are_found && batch_next_run(batch, &index, &run);) {
        if (!search_table_has_room(jit, run, taken_end))
            return false;
        taken_end = run.end;
    }
    return true;
}

static void register_run(const struct unwinder *unwinder, struct run run, bool is_added)
{
    for (uint32_t i = 0; i < run.count; i++) {
        const struct generated_function *function = &run.functions[i];
        if (function->fde == 0)
            continue;
        (is_added ? unwinder->add : unwinder->remove)(function_fde(function));
        if (!unwinder->takes_sections)
            continue;
        /* libgcc sorts what is new at the next lookup. Left to a throw, that can take minutes. */
        struct frame_bases bases;
        if (is_added)
            unwinder->find((uintptr_t)function->start, &bases);
        return;
    }
}

static void register_with_all(struct run run, bool is_added)
{
    for (unsigned i = 0; i < unwinders.count; i++)
        register_run(&unwinders.items[i], run, is_added);
}

void exceptions_add(const fw_jit *jit, fw_code *batch)
{
    struct run run;
    for (uint32_t index = 0; batch_next_run(batch, &index, &run);) {
        if (UNLIKELY(!search_table_add(jit, run))) {
            run.functions[0].flags |= GENERATED_IS_REGISTERED;
            register_with_all(run, true);
        }
    }
}

void exceptions_remove(const fw_jit *jit, fw_code *batch)
{
    struct run run;
    for (uint32_t index = 0; batch_next_run(batch, &index, &run);) {
        if (UNLIKELY(run.functions[0].flags & GENERATED_IS_REGISTERED))
            register_with_all(run, false);
        else
            search_table_remove(jit, run);
    }
}
