#include "profgen/input/branch_list.h"

#include "profgen/common/need.h"
#include "profgen/input/scan.h"
#include "profgen/input/wide_scan.h"

enum { SHORTEST_BRANCH = sizeof "0x0/0", BLOCK_SIZE = 64 };

/* Newer versions of perf also list branches that were not taken, with an N after the letter of the
 * prediction. Control ran straight on there, so they end no range. `slash` follows the target. */
static ALWAYS_INLINE bool is_not_taken(const char *slash)
{
    return slash[2] == 'N' && slash[0] == '/' &&
           (slash[1] == 'P' || slash[1] == 'M' || slash[1] == '-');
}

static ALWAYS_INLINE bool read_usual_branch(const char *at, uint64_t *addresses)
{
    size_t source = wide_scan_hex(at + 2, &addresses[0]);
    const char *slash = at + 2 + source;
    size_t target = wide_scan_hex(slash + 3, &addresses[1]);
    return memcmp(at, "0x", 2) == 0 && source > 0 && memcmp(slash, "/0x", 3) == 0 && target > 0 &&
           slash[3 + target] == '/' && !is_not_taken(slash + 3 + target);
}

/* Taken branches, just as perf writes them. The starts of words are found apart from reading them,
 * so no branch waits for the length of the last. Returns the end of the addresses, or NULL. */
static uint64_t *read_usual(const char *at, const char *end, uint64_t *next)
{
    for (uint64_t carry = 1; at < end; at += BLOCK_SIZE) {
        uint64_t spaces = spaces_at(at);
        uint64_t starts = ~spaces & (spaces << 1 | carry);
        carry = spaces >> (BLOCK_SIZE - 1);
        if (end - at < BLOCK_SIZE)
            starts &= (UINT64_C(1) << (end - at)) - 1;
        for (; starts != 0; starts &= starts - 1, next += 2) {
            if (UNLIKELY(!read_usual_branch(at + __builtin_ctzll(starts), next)))
                return NULL;
        }
    }
    return next;
}

/* With `dso` among its fields, perf puts a file in brackets after each address. */
static const char *skip_file(const char *at)
{
    if (!at || *at != '(')
        return at;
    while (*at != '\n' && (at[0] != ')' || at[1] != '/'))
        at++;
    return scan_text(at, ")");
}

/* Adds the branch if it was taken. Returns its end, or NULL. */
static const char *read_any_branch(const char *at, const char *cut, branch_addresses *list)
{
    uint64_t *addresses = list->items + list->count;
    at = skip_file(scan_hex(has_hex_prefix(at) ? at : NULL, &addresses[0]));
    at = skip_file(scan_hex(scan_text(at, "/"), &addresses[1]));
    if (!at || (*at != '/' && (skip_word(at) != at || at == cut)))
        return NULL;
    list->count += is_not_taken(at) ? 0 : 2;
    return skip_word(at);
}

bool branch_list_read(branch_addresses *addresses, const char *start, const char *end,
                      bool may_be_cut)
{
    need(vector_reserve(addresses, 2 * ((size_t)(end - start) / SHORTEST_BRANCH + 2)));
    const char *last = trim_end(start, end);
    uint64_t *usual_end = memchr(start, '\t', (size_t)(last - start))
                              ? NULL
                              : read_usual(start, last, addresses->items);
    addresses->count = usual_end ? (size_t)(usual_end - addresses->items) : 0;
    for (const char *at = start; !usual_end && at < last; at = skip_blanks(at)) {
        at = read_any_branch(at, may_be_cut ? end : NULL, addresses);
        if (!at)
            return false;
    }
    return true;
}
