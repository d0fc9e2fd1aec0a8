/* Checks for test programs that do without cmocka, in C and C++. */
#ifndef SUPPORT_EXPECT_H
#define SUPPORT_EXPECT_H

#include <framewright/status.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program if a call, whose last argument is `&error`, fails. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        fw_error error;                                                                            \
        if ((call) != FW_OK) {                                                                     \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, error.message);                     \
            _Exit(1);                                                                              \
        }                                                                                          \
    } while (0)

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition);               \
            _Exit(1);                                                                              \
        }                                                                                          \
    } while (0)

/* Returns the size of the file, which must fit. */
static inline size_t read_file(const char *path, void *bytes, size_t capacity)
{
    FILE *file = fopen(path, "re");
    EXPECT(file);
    size_t size = fread(bytes, 1, capacity, file);
    EXPECT(size < capacity && fclose(file) == 0);
    return size;
}

#endif
