/* The flame graph: one page that holds its style, its script and the profile as JSON. */
#include "report/json.h"
#include "report/summary.h"
#include "report/writers.h"

/* From page.S. */
extern const char page_html[], page_css[], page_js[];

static json_t *add_column_table(json_t *data, const char *name, json_t *table)
{
    return json_object_set_new(data, name, table) == 0 ? table : NULL;
}

/* The page gets only the texts that it refers to. `used` numbers them, by their indices in the
 * profile. */
static json_t *text_row(struct interner *used, uint32_t text)
{
    uint32_t row = interner_add(used, KEY_OF(text));
    return row == NO_INDEX ? NULL : json_integer(row);
}

static bool add_code(const struct profile *profile, struct interner *used, json_t *data)
{
    json_t *functions = add_column_table(data, "functions", TABLE_OF("name", "module", "kind"));
    json_t *frames = add_column_table(data, "frames", TABLE_OF("function", "file", "line"));
    json_t *locations = add_column_table(data, "locations", TABLE_OF("first", "count", "guessed"));
    bool failed = !functions || !frames || !locations;
    for (uint32_t i = 0; !failed && i < profile->functions.keys.count; i++) {
        const struct profile_function *function = profile_function(profile, i);
        uint32_t module = function->module == NO_INDEX
                              ? EMPTY_TEXT
                              : profile->modules.items[function->module].name;
        failed = TABLE_ADD(functions, text_row(used, function->name), text_row(used, module),
                           json_integer(function->kind)) == NO_INDEX;
    }
    for (size_t i = 0; !failed && i < profile->frames.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[i];
        failed = TABLE_ADD(frames, json_integer(frame->function), text_row(used, frame->file),
                           json_integer(frame->line)) == NO_INDEX;
    }
    for (uint32_t i = 0; !failed && i < profile->spans.count; i++) {
        struct frame_span span = profile->spans.items[i];
        failed = TABLE_ADD(locations, json_integer(span.first), json_integer(span.count),
                           json_integer(profile_location(profile, i)->is_guessed)) == NO_INDEX;
    }
    return !failed;
}

static bool add_samples(const struct profile *profile, struct interner *used, json_t *data)
{
    json_t *stacks = add_column_table(data, "stacks", TABLE_OF("caller", "location"));
    json_t *threads = add_column_table(data, "threads", TABLE_OF("name", "tid", "weight"));
    json_t *tallies = add_column_table(data, "tallies", TABLE_OF("thread", "stack", "weight"));
    bool failed = !stacks || !threads || !tallies;
    for (uint32_t i = 0; !failed && i < profile->stacks.keys.count; i++) {
        const struct stack *stack = profile_stack(profile, i);
        failed =
            TABLE_ADD(stacks, json_index(stack->caller), json_integer(stack->location)) == NO_INDEX;
    }
    for (size_t i = 0; !failed && i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        failed = TABLE_ADD(threads, text_row(used, thread->name), json_count(thread->tid),
                           json_count(thread->weight)) == NO_INDEX;
    }
    for (size_t i = 0; !failed && i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        failed = TABLE_ADD(tallies, json_integer(tally->thread), json_integer(tally->stack),
                           json_count(tally->weight)) == NO_INDEX;
    }
    return !failed;
}

static json_t *overview_text(const struct profile *profile)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    summary_print_overview(profile, out);
    summary_print_notes(profile, out);
    json_t *value = fclose(out) == 0 ? json_string(text) : NULL;
    free(text);
    return value;
}

static bool add_texts(const struct profile *profile, const struct interner *used, json_t *texts)
{
    int failed = 0;
    for (uint32_t i = 0; i < used->keys.count; i++) {
        const uint32_t *text = interner_key(used, i);
        failed |= json_array_append_new(texts, json_text(profile, *text));
    }
    return !failed;
}

/* Without a '<', nothing in the data can end its script element. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(text[i], out);
    }
    return 0;
}

bool write_html(const struct profile *profile, FILE *out)
{
    json_t *data = json_pack("{so so s[]}", "command", json_text(profile, profile->command),
                             "overview", overview_text(profile), "texts");
    struct interner used = {0};
    bool has_memory = data && add_code(profile, &used, data) && add_samples(profile, &used, data) &&
                      add_texts(profile, &used, json_object_get(data, "texts"));
    interner_deinit(&used);
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"profile\" type=\"application/json\">",
            page_html, page_css);
    has_memory = has_memory && json_dump_callback(data, write_escaped, out, JSON_COMPACT) == 0;
    fprintf(out, "</script>\n<script>\n%s</script>\n", page_js);
    json_decref(data);
    return has_memory;
}
