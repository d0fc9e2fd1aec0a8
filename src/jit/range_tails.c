#include "jit/range_tails.h"

struct tail {
    const struct generated_function *run; /* its first function */
    const struct unwinder *unwinder;
    uint64_t start;     /* the first address that was lost */
    uint8_t *section;   /* copies of the run's FDEs, from the one that covers `start` */
    uint8_t *first_fde; /* in `section` */
};

/* By `run`. */
static VECTOR(struct tail) tails;

static bool is_found(const struct unwinder *unwinder, const struct generated_function *function,
                     uint64_t address)
{
    struct frame_bases bases;
    return unwinder->find((uintptr_t)address, &bases) == function_fde(function);
}

/* Where an FDE that this library has written holds its start and its size. */
enum { FDE_RANGE_OFFSET = 2 * sizeof(uint32_t) };

struct fde_range {
    uintptr_t start, size;
};

static struct fde_range range_of(const uint8_t *fde)
{
    struct fde_range range;
    memcpy(&range, fde + FDE_RANGE_OFFSET, sizeof range);
    return range;
}

/* An FDE may end before its function does, and may be empty. */
static bool has_range(const struct generated_function *function)
{
    return function->fde != 0 && range_of(function_fde(function)).size > 0;
}

static uint64_t last_address_of(const struct generated_function *function)
{
    return function->start + range_of(function_fde(function)).size - 1;
}

static bool has_lost_its_end(const struct unwinder *unwinder,
                             const struct generated_function *function)
{
    return has_range(function) && !is_found(unwinder, function, last_address_of(function));
}

/* Of a function that has lost its end. */
static uint64_t first_lost_address(const struct unwinder *unwinder,
                                   const struct generated_function *function)
{
    uint64_t low = function->start;
    uint64_t high = last_address_of(function);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (is_found(unwinder, function, middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the offset of the copy. Its pointers are absolute. */
static size_t copy_fde(const fw_jit *jit, const struct generated_function *function,
                       struct cfi_writer *tables)
{
    struct cfi_section section = {.bytes = {(const uint8_t *)jit->space, jit->space->readable_size},
                                  .address = (uintptr_t)jit->space,
                                  .address_size = sizeof(void *)};
    struct fde fde = {0};
    struct fde_pointers pointers = {0};
    struct fault fault;
    cfi_read_fde_at(&section, (uint64_t)(function_fde(function) - section.bytes.data), &fde);
    cfi_read_pointers(&section, &fde, &pointers, &fault);
    struct cfi_entry entry = cfi_entry_of(&section, &fde);
    cfi_entry_set_pointers(&entry, &pointers);
    return cfi_write_entry(tables, &entry);
}

static bool copy_fdes(const fw_jit *jit, const struct generated_function *first,
                      const struct generated_function *last, struct tail *tail)
{
    struct writer out = writer_growing();
    struct cfi_writer tables = {.out = &out};
    size_t first_fde = copy_fde(jit, first, &tables);
    for (const struct generated_function *function = first + 1; function <= last; function++) {
        if (has_range(function))
            copy_fde(jit, function, &tables);
    }
    cfi_write_terminator(&tables);
    if (out.failed) {
        writer_deinit(&out);
        return false;
    }
    tail->section = out.data;
    tail->first_fde = out.data + first_fde;
    return true;
}

/* libgcc takes a section's range from its FDEs when the section comes and when it goes, so for
 * those two calls the first FDE begins at the tail's start. In between it has the function's true
 * start, from which its instructions and its landing pads count. */
static void call_with_tails_range(void (*call)(const void *frames), const struct tail *tail)
{
    struct fde_range whole = range_of(tail->first_fde);
    struct fde_range part = {(uintptr_t)tail->start,
                             whole.start + whole.size - (uintptr_t)tail->start};
    memcpy(tail->first_fde + FDE_RANGE_OFFSET, &part, sizeof part);
    call(tail->first_fde);
    memcpy(tail->first_fde + FDE_RANGE_OFFSET, &whole, sizeof whole);
}

static bool add_tail(const fw_jit *jit, const struct unwinder *unwinder, struct run run,
                     const struct generated_function *last)
{
    const struct generated_function *first = run.functions;
    while (first < last && !has_lost_its_end(unwinder, first))
        first++;
    struct tail tail = {run.functions, unwinder, .start = first_lost_address(unwinder, first)};
    if (!vector_reserve(&tails, tails.count + 1) || !copy_fdes(jit, first, last, &tail))
        return false;
    size_t index = vector_upper_bound(&tails, run, tail.run);
    vector_splice(&tails, index, 0, 1);
    tails.items[index] = tail;
    call_with_tails_range(unwinder->add, &tail);
    struct frame_bases bases;
    unwinder->find((uintptr_t)tail.start, &bases); /* so that libgcc sorts it now */
    return true;
}

/* The lookup has a second use. libgcc sorts what is new at the next lookup, and left to a throw,
 * that can take minutes. */
bool range_tail_add_if_lost(const fw_jit *jit, const struct unwinder *unwinder, struct run run)
{
    const struct generated_function *last = run.functions + run.count - 1;
    while (last > run.functions && !has_range(last))
        last--;
    return LIKELY(!has_lost_its_end(unwinder, last)) || add_tail(jit, unwinder, run, last);
}

void range_tail_remove(const struct unwinder *unwinder, struct run run)
{
    for (size_t i = vector_upper_bound(&tails, run, run.functions);
         i-- > 0 && tails.items[i].run == run.functions;) {
        if (tails.items[i].unwinder != unwinder)
            continue;
        call_with_tails_range(unwinder->remove, &tails.items[i]);
        free(tails.items[i].section);
        vector_splice(&tails, i, 1, 0);
    }
}
