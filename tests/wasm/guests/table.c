/* A hash table whose `put` and `rehash` call each other. It prints a digest of the table. With an
 * argument, it traps after it has been three rehashes deep so many times. */
#include <stdio.h>
#include <stdlib.h>

#define FRAME __attribute__((noinline))

#ifndef ENTRIES
#define ENTRIES 3000
#endif

enum { MAX_PROBES = 3 };

struct table {
    unsigned capacity, count, seed;
    unsigned *keys;
};

static unsigned limit = -1U;

FRAME void rehash(struct table *table);

FRAME void put(struct table *table, unsigned key)
{
    for (unsigned i = 0; i < MAX_PROBES; i++) {
        unsigned *slot = &table->keys[((key * table->seed >> 9) + i) & (table->capacity - 1)];
        if (*slot == 0) {
            *slot = key;
            table->count++;
            return;
        }
    }
    rehash(table); /* put */
    put(table, key);
}

FRAME void rehash(struct table *table)
{
    static unsigned depth;
    struct table old = *table;
    if (++depth == 3 && limit-- == 0)
        __builtin_trap(); /* trap */
    /* It tries another seed more often than it grows, so one rehash often starts another. */
    table->seed = old.seed * 1664525 + 1013904222;
    table->capacity <<= table->seed >> 29 == 0;
    table->keys = calloc(table->capacity, sizeof *table->keys);
    table->count = 0;
    for (unsigned i = 0; i < old.capacity; i++) {
        if (old.keys[i])
            put(table, old.keys[i]); /* rehash */
    }
    free(old.keys);
    depth--;
}

/* The same field of two objects. */
FRAME unsigned difference(const struct table *one, const struct table *other)
{
    return one->count - other->count;
}

int main(int argc, char **argv)
{
    struct table tables[2] = {{4, 0, 2654435761, calloc(4, 4)}, {4, 0, 40503, calloc(4, 4)}};
    unsigned digest = 0;
    limit = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : limit;
    for (unsigned i = 1; i <= ENTRIES; i++) {
        put(&tables[i % 3 == 0], i * i * 7919 + 1);
        digest += difference(&tables[0], &tables[1]);
    }
    for (unsigned i = 0; i < tables->capacity; i++)
        digest = digest * 31 + tables->keys[i];
    printf("%u of %u, %u\n", tables->count, tables->capacity, digest);
    free(tables[0].keys);
    free(tables[1].keys);
    return 0;
}
