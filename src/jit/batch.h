/* The functions of one call of fw_jit_publish, as they lie in a space's heap: this header, the
 * functions by address, their descriptions, their tables, and perhaps an image. */
#ifndef JIT_BATCH_H
#define JIT_BATCH_H

#include "codemap/description.h"
#include "jit/jit.h"
#include "tables/write.h"

typedef const struct generated_function *function_pointer;

struct fw_code {
    uint32_t count;
    struct generated_function functions[];
};

/* Functions that have only their own padding between them. Their FDEs end with one terminator, so
 * each of those begins a section. */
struct run {
    struct generated_function *functions;
    uint32_t count;
    uint64_t start, end;
};

/* What a loader adds to the functions. */
struct batch_extras {
    struct bytes image; /* an ELF file with DWARF, whose sections have their addresses */
    uint64_t own_end;   /* if not 0, nothing else is published from the first function up to here */
};

/* Checks the functions, and lays them out in `jit->batch`, where they hold at any address. */
fw_status batch_compose(fw_jit *jit, const fw_function *functions, size_t count,
                        const struct batch_extras *extras, fw_error *error);

/* Frees the memory that composing keeps for the next batch. */
void batch_free_scratch(fw_jit *jit);

/* The next one with an FDE from `*index`, which it moves on. False if there is none. */
bool batch_next_run(fw_code *batch, uint32_t *index, struct run *run);

static inline uint64_t function_end(const struct generated_function *function)
{
    return function->start + function->size;
}

static inline uint64_t function_padded_end(const struct generated_function *function)
{
    return function_end(function) + function->padding;
}

static inline bool function_is_native(const struct generated_function *function)
{
    return !(function->flags & GENERATED_INTERPRETED);
}

static inline fw_code *function_batch(const struct generated_function *function)
{
    return (fw_code *)((const uint8_t *)(function - function->index) -
                       offsetof(fw_code, functions));
}

static inline const uint8_t *function_fde(const struct generated_function *function)
{
    return (const uint8_t *)function + function->fde;
}

static inline struct description function_description(const struct generated_function *function)
{
    struct description description = {0};
    description_open((struct bytes){(const uint8_t *)function + function->description,
                                    function->description_size},
                     &description);
    return description;
}

static inline const char *function_name(const struct generated_function *function)
{
    struct description description = function_description(function);
    return description_string(&description, description.header.function.name);
}

/* NULL if its batch has none. */
static inline const struct generated_image *
function_image(const struct generated_function *function)
{
    return function->image ? (const void *)((const uint8_t *)function + function->image) : NULL;
}

/* Of a function in the jit's heap that has an FDE. */
struct cfi_entry function_cfi_entry(const fw_jit *jit, const struct generated_function *function);

#endif
