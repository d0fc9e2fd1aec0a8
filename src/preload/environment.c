#include "preload/environment.h"

#include <dlfcn.h>

#include "base/text.h"
#include "capture/ring.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define RING_PREFIX RING_VARIABLE "="

static const char *agent_path; /* as LD_PRELOAD has it */
static char ring_entry[64];    /* always with the final "!" */

static const char *value_of(const char *entry, const char *prefix)
{
    return text_starts_with(entry, prefix) ? entry + strlen(prefix) : NULL;
}

/* The dynamic linker takes the last. */
static const char *find_value(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment; environment++)
        value = value_of(*environment, prefix) ?: value;
    return value;
}

/* Where the list of libraries names the agent, or NULL. */
static const char *find_agent(const char *list)
{
    size_t size = strlen(agent_path);
    for (const char *at = list; at && *at; at += strcspn(at, ": "), at += *at != 0) {
        if (strcspn(at, ": ") == size && memcmp(at, agent_path, size) == 0)
            return at;
    }
    return NULL;
}

/* Takes the agent out of an LD_PRELOAD entry, with one separator. False if it stood alone. */
static bool remove_agent(char *entry)
{
    char *list = entry + strlen(PRELOAD_PREFIX);
    char *start = (char *)find_agent(list);
    if (!start)
        return true;
    char *end = start + strlen(agent_path);
    if (start == list && *end == 0)
        return false;
    if (start > list)
        start--;
    else
        end++;
    memmove(start, end, strlen(end) + 1);
    return true;
}

static void remove_variables(char **environment)
{
    char **kept = environment;
    for (char **entry = environment; *entry; entry++) {
        if (!value_of(*entry, RING_PREFIX) &&
            (!value_of(*entry, PRELOAD_PREFIX) || remove_agent(*entry)))
            *kept++ = *entry;
    }
    while (*kept)
        *kept++ = NULL;
}

const char *environment_adopt(char **environment)
{
    Dl_info self;
    const char *address = find_value(environment, RING_PREFIX);
    if (!address || !dladdr(ring_entry, &self))
        return NULL;
    size_t size = strcspn(address, "!");
    struct writer out = writer_of(ring_entry, sizeof ring_entry - 1);
    write_text(&out, RING_PREFIX);
    write_bytes(&out, address, size);
    write_u8(&out, '!');
    agent_path = self.dli_fname;
    if (address[size] == '!')
        remove_variables(environment);
    return out.failed ? NULL : ring_entry + strlen(RING_PREFIX);
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static size_t preload_entry_size(const char *list)
{
    return sizeof PRELOAD_PREFIX + (list ? strlen(list) + 1 : 0) + strlen(agent_path);
}

size_t environment_edit_size(char *const *environment, bool with_agent)
{
    const char *list = find_value(environment, PRELOAD_PREFIX);
    bool has_agent = find_agent(list) != NULL;
    if (with_agent ? has_agent && find_value(environment, RING_PREFIX) : !has_agent)
        return 0;
    return (count_entries(environment) + 3) * sizeof(char *) + preload_entry_size(list);
}

char **environment_edit(char *const *environment, bool with_agent, void *buffer)
{
    size_t count = count_entries(environment);
    char **copy = buffer;
    char **next = copy;
    for (size_t i = 0; i < count; i++) {
        if (!value_of(environment[i], PRELOAD_PREFIX) && !value_of(environment[i], RING_PREFIX))
            *next++ = environment[i];
    }

    const char *list = find_value(environment, PRELOAD_PREFIX);
    char *preload = (char *)(copy + count + 3);
    struct writer out = writer_of(preload, preload_entry_size(list));
    write_text(&out, PRELOAD_PREFIX);
    write_text(&out, list ?: "");
    if (with_agent && !find_agent(list)) {
        write_text(&out, list ? ":" : "");
        write_text(&out, agent_path);
    }
    write_u8(&out, 0);
    if (with_agent || remove_agent(preload))
        *next++ = preload;
    if (with_agent)
        *next++ = ring_entry;
    *next = NULL;
    return copy;
}
