#include "base/vector.h"

#include <string.h>

#include "base/compiler.h"

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t count = MAX(wanted, *capacity + *capacity / 2 + 4);
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        return false;
    void *array;
    memcpy((void *)&array, items, sizeof array);
    void *grown = realloc(array, size);
    if (!grown)
        return false;
    memcpy(items, (const void *)&grown, sizeof grown);
    *capacity = count;
    return true;
}
