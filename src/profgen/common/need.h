/* Memory for profgen. It is part of the program, and touches no file until its result is whole, so
 * a failed allocation ends the process with a message. */
#ifndef PROFGEN_COMMON_NEED_H
#define PROFGEN_COMMON_NEED_H

#include "base/interner.h"

_Noreturn void exit_for_lack_of_memory(void);

static inline void need(bool has_memory)
{
    if (UNLIKELY(!has_memory))
        exit_for_lack_of_memory();
}

#define PUSH(vector, ...) need(vector_push(vector, __VA_ARGS__))
#define LAST(vector) ((vector)->items[(vector)->count - 1])

#define INSERT(vector, index, ...)                                                                 \
    (need(vector_reserve(vector, (vector)->count + 1)), vector_splice(vector, index, 0, 1),        \
     (vector)->items[index] = (__VA_ARGS__))

/* Appends zeroes until the vector has the index. */
#define EXTEND_TO(vector, index)                                                                   \
    while ((vector)->count <= (index))                                                             \
    PUSH(vector, (__typeof__(*(vector)->items)){0})

#define FOR_EACH(item, vector)                                                                     \
    for (__auto_type(item) = (vector)->items;                                                      \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Zeroes, to be freed. */
#define NEW_ARRAY(type, count) ((type *)allocate(count, sizeof(type)))
void *allocate(size_t count, size_t size);

static inline uint32_t intern(struct interner *interner, struct bytes key)
{
    uint32_t index = interner_add(interner, key);
    need(index != NO_INDEX);
    return index;
}

typedef VECTOR(uint32_t) id_list;

#endif
