/* Exactly two entries are added: the channels, and either LD_PRELOAD or the program's own
 * LD_PRELOAD under another name. Taking them out leaves a gap of two words before the auxiliary
 * vector, which some runtimes find by walking past the environment. An AT_IGNORE fills the gap. */
#include "capture/handover.h"

#include <elf.h>

#include "base/text.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define SAVED_MARK "FRAMEWRIGHT_"

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

/* The last one, which the dynamic linker takes. NULL if there is none. */
static char **find_entry(char *const *environment, const char *prefix)
{
    char *const *found = NULL;
    for (; environment && *environment; environment++) {
        if (text_starts_with(*environment, prefix))
            found = environment;
    }
    return (char **)found;
}

bool handover_is_welcome(char *const *environment)
{
    return !find_entry(environment, "LD_TRACE_LOADED_OBJECTS=");
}

static size_t entry_size(char *const *environment, const char *prefix)
{
    char **entry = find_entry(environment, prefix);
    return entry ? strlen(*entry) : 0;
}

static size_t text_size(char *const *environment, const struct handover *handover)
{
    const size_t names_and_separators = 80;
    return names_and_separators + 2 * entry_size(environment, PRELOAD_PREFIX) +
           entry_size(environment, CHANNELS_PREFIX) + strlen(handover->agent) +
           strlen(handover->sanitizer) + strlen(handover->channels);
}

size_t handover_size(char *const *environment, const struct handover *handover)
{
    return (count_entries(environment) + 3) * sizeof(char *) + text_size(environment, handover);
}

/* Joins those of the three texts that are not empty. */
static char *write_list(struct writer *out, const char *prefix, const char *first,
                        const char *second, const char *third)
{
    char *entry = (char *)out->data + out->size;
    const char *const parts[] = {first, second, third};
    write_text(out, prefix);
    for (size_t i = 0, written = 0; i < COUNT_OF(parts); i++) {
        write_text(out, *parts[i] && written++ > 0 ? ":" : "");
        write_text(out, parts[i]);
    }
    write_u8(out, 0);
    return entry;
}

char **handover_add(char *const *environment, const struct handover *handover, void *buffer)
{
    size_t count = count_entries(environment);
    char **copy = buffer;
    for (size_t i = 0; i < count + 3; i++)
        copy[i] = i < count ? environment[i] : NULL;
    struct writer out = writer_of(copy + count + 3, text_size(environment, handover));

    char **inner = find_entry(copy, CHANNELS_PREFIX);
    if (inner) { /* the caller is a supervisor itself, and has added an agent */
        *inner = write_list(&out, CHANNELS_PREFIX, *inner + strlen(CHANNELS_PREFIX),
                            handover->channels, "");
        return copy;
    }
    char **own = find_entry(copy, PRELOAD_PREFIX);
    char *preload = write_list(&out, PRELOAD_PREFIX, own ? *own + strlen(PRELOAD_PREFIX) : "",
                               handover->sanitizer, handover->agent);
    copy[count] = own ? write_list(&out, SAVED_MARK, *own, "", "") : preload;
    if (own)
        *own = preload;
    copy[count + 1] = write_list(&out, CHANNELS_PREFIX, handover->channels, "", "");
    return copy;
}

static void write_quoted(struct writer *out, const char *text)
{
    write_text(out, " '");
    for (; *text; text++) {
        if (*text == '\'')
            write_text(out, "'\\'");
        write_u8(out, (uint8_t)*text);
    }
    write_u8(out, '\'');
}

void handover_write_command(char *const *environment, const struct handover *handover, void *buffer,
                            const char *command, struct writer *out)
{
    size_t count = count_entries(environment);
    char **entries = handover_add(environment, handover, buffer);
    write_text(out, "export");
    for (size_t i = 0; entries[i]; i++) {
        if (i >= count || entries[i] != environment[i])
            write_quoted(out, entries[i]);
    }
    write_text(out, "; exec /bin/sh -c --");
    write_quoted(out, command);
    write_string(out, " sh");
}

const char *handover_take(char **environment)
{
    char **channels = find_entry(environment, CHANNELS_PREFIX);
    char **preload = find_entry(environment, PRELOAD_PREFIX);
    char **saved = find_entry(environment, SAVED_MARK PRELOAD_PREFIX);
    if (!channels || !preload)
        return NULL;
    const char *list = *channels + strlen(CHANNELS_PREFIX);
    if (saved)
        *preload = *saved + strlen(SAVED_MARK);
    char **kept = environment;
    for (char **entry = environment; *entry; entry++) {
        if (entry != channels && entry != (saved ? saved : preload))
            *kept++ = *entry;
    }
    kept[0] = NULL;
    kept[1] = (char *)AT_IGNORE;
    return list;
}
