#include "base/writer.h"

#include "base/vector.h"

static bool grow_on_heap(struct writer *writer, size_t size)
{
    return size <= SIZE_MAX - writer->size &&
           vector_grow((void *)&writer->data, &writer->capacity, writer->size + size, 1);
}

struct writer writer_growing(void)
{
    return (struct writer){.grow = grow_on_heap};
}

void writer_deinit(struct writer *writer)
{
    free(writer->data);
    *writer = writer_growing();
}
