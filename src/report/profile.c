#include "report/profile.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

bool profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
    return interner_add(&profile->texts, bytes_of_string("")) == EMPTY_TEXT;
}

void profile_deinit(struct profile *profile)
{
    interner_deinit(&profile->texts);
    interner_deinit(&profile->notes);
    interner_deinit(&profile->functions);
    interner_deinit(&profile->locations);
    interner_deinit(&profile->stacks);
    vector_deinit(&profile->modules);
    vector_deinit(&profile->code);
    arena_deinit(&profile->arena);
    vector_deinit(&profile->processes);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->spans);
    vector_deinit(&profile->frames);
    vector_deinit(&profile->tallies);
    vector_deinit(&profile->timeline);
}

uint32_t profile_add_text(struct profile *profile, struct bytes bytes)
{
    if (bytes.size == 0)
        return EMPTY_TEXT;
    /* What is there already is clean, and stays the same when it is cleaned. */
    uint32_t index = interner_find(&profile->texts, bytes);
    if (index != NO_INDEX)
        return index;
    char *terminated = strndup((const char *)bytes.data, bytes.size);
    char *clean = terminated ? text_clean(terminated) : NULL;
    index = clean ? interner_add(&profile->texts, bytes_of_string(clean)) : NO_INDEX;
    free(clean);
    free(terminated);
    return index;
}

bool profile_add_note(struct profile *profile, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    uint32_t text = profile_add_text(profile, bytes_of_string(line));
    return text != NO_INDEX && interner_add(&profile->notes, KEY_OF(text)) != NO_INDEX;
}

const char *profile_module_name(const struct profile *profile,
                                const struct profile_function *function)
{
    return function->module == NO_INDEX
               ? ""
               : profile_text(profile, profile->modules.items[function->module].name);
}
