/* A growing array of any type. All zeroes is an empty one. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* `items` is the address of the array's pointer. On failure the array is unchanged. */
bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vector_reserve(vector, wanted)                                                             \
    ((wanted) <= (vector)->capacity || vector_grow((void *)&(vector)->items, &(vector)->capacity,  \
                                                   wanted, sizeof(__typeof__(*(vector)->items))))

/* False if memory ran out. */
#define vector_push(vector, ...)                                                                   \
    (vector_reserve(vector, (vector)->count + 1) &&                                                \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

/* Leaves `added` items to be filled in place of `removed` at the index. The room is reserved. */
#define vector_splice(vector, index, removed, added)                                               \
    (memmove((void *)((vector)->items + (index) + (added)),                                        \
             (void *)((vector)->items + (index) + (removed)),                                      \
             ((vector)->count - (index) - (removed)) * sizeof(__typeof__(*(vector)->items))),      \
     (vector)->count += (size_t)(added) - (removed))

#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)               \
         : (void)0)

#define vector_deinit(vector) free((void *)(vector)->items)

/* In a vector sorted by `field`: how many items have a field of at most `key`. */
#define vector_upper_bound(vector, field, key)                                                     \
    __extension__({                                                                                \
        size_t low_ = 0, high_ = (vector)->count;                                                  \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((vector)->items[middle_].field <= (key))                                           \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#endif
