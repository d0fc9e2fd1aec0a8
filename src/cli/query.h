/* A question to `symbolize`, as llvm-symbolizer takes it: [CODE|DATA] [FILE] ADDRESS. */
#ifndef CLI_QUERY_H
#define CLI_QUERY_H

#include <stdbool.h>
#include <stdint.h>

struct query {
    const char *module;
    uint64_t address;
    bool has_address;
    bool is_data;
};

/* `module` is that of --obj, or NULL if the line names one. The query points into the line, which
 * is changed. Returns NULL, or what is wrong; a blank line is not wrong, but has no address. */
const char *query_parse(char *line, const char *module, struct query *query);

/* Hexadecimal after 0x, octal after 0, and else decimal. */
bool parse_address(const char *word, uint64_t *address);

#endif
