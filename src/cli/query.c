#include "cli/query.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define SPACES " \t\r\n"

bool parse_address(const char *word, uint64_t *address)
{
    char *end;
    errno = 0;
    *address = strtoull(word, &end, 0);
    return isdigit((unsigned char)word[0]) && *end == '\0' && errno == 0;
}

/* A word may be quoted. It is "" at the end of the line. */
static const char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, SPACES);
    const char *enders = *word == '"' ? "\"" : *word == '\'' ? "'" : SPACES;
    word += *word == '"' || *word == '\'';
    char *end = word + strcspn(word, enders);
    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

const char *query_parse(char *line, const char *module, struct query *query)
{
    *query = (struct query){.module = module ?: ""};
    line = text_after_byte_order_mark(line);
    const char *word = next_word(&line);
    if (*word == '\0')
        return NULL;
    if (strcasecmp(word, "FRAME") == 0)
        return "FRAME (local variables) is not supported";
    query->is_data = strcasecmp(word, "DATA") == 0;
    if (query->is_data || strcasecmp(word, "CODE") == 0)
        word = next_word(&line);
    if (!module) {
        query->module = word;
        word = next_word(&line);
        if (*word == '\0')
            return "expected a file and an address, as there is no --obj";
    }
    query->has_address = parse_address(word, &query->address);
    if (!query->has_address)
        return "expected an address, such as 0x1a2b";
    return *next_word(&line) ? "only the first address is answered; end each with a line feed"
                             : NULL;
}
