/* Nothing is registered until it has to be, not even a trial: after one __register_frame, libgcc 12
 * takes a mutex for each frame of every throw. */
#include "jit/exceptions.h"

#include <dlfcn.h>

#include "base/error.h"
#include "jit/range_tails.h"
#include "jit/search_table.h"

/* Those that the program is linked with, if any. */
void linked_register(const void *frames) __asm__("__register_frame") __attribute__((weak));
void linked_deregister(const void *frames) __asm__("__deregister_frame") __attribute__((weak));
const void *linked_find(uintptr_t pc, struct frame_bases *bases) __asm__("_Unwind_Find_FDE")
    __attribute__((weak));

#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror

enum { MAX_UNWINDERS = 3 };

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

/* Calls the unwinder's `add` or `remove` with the run's section, or else with each of its FDEs. */
static void pass_run(const struct unwinder *unwinder, void (*call)(const void *frames),
                     struct run run)
{
    for (uint32_t i = 0; i < run.count; i++) {
        if (run.functions[i].fde == 0)
            continue;
        call(function_fde(&run.functions[i]));
        if (unwinder->takes_sections)
            return;
    }
}

/* False if memory ran out. The run must be deregistered then too. */
static bool register_run(const fw_jit *jit, struct run run)
{
    bool is_whole = true;
    run.functions[0].flags |= GENERATED_IS_REGISTERED;
    for (unsigned i = 0; i < unwinders.count; i++) {
        const struct unwinder *unwinder = &unwinders.items[i];
        pass_run(unwinder, unwinder->add, run);
        if (unwinder->takes_sections)
            is_whole &= range_tail_add_if_lost(jit, unwinder, run);
    }
    return is_whole;
}

static void deregister_run(struct run run)
{
    for (unsigned i = 0; i < unwinders.count; i++) {
        pass_run(&unwinders.items[i], unwinders.items[i].remove, run);
        range_tail_remove(&unwinders.items[i], run);
    }
}

fw_status exceptions_add(const fw_jit *jit, fw_code *batch, fw_error *error)
{
    struct run run;
    bool is_whole = true;
    for (uint32_t index = 0; batch_next_run(batch, &index, &run);) {
        if (UNLIKELY(!search_table_add(jit, run)))
            is_whole &= register_run(jit, run);
    }
    if (LIKELY(is_whole))
        return FW_OK;
    exceptions_remove(jit, batch);
    return FAIL_MEMORY(error);
}

void exceptions_remove(const fw_jit *jit, fw_code *batch)
{
    struct run run;
    for (uint32_t index = 0; batch_next_run(batch, &index, &run);) {
        if (UNLIKELY(run.functions[0].flags & GENERATED_IS_REGISTERED))
            deregister_run(run);
        else
            search_table_remove(jit, run);
    }
}
