#include "cli/answer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "report/json.h"

static const char *shown_path(const char *path, const struct answer_style *style)
{
    return path && style->with_base_names ? path_base_name(path) : path;
}

static void print_frame(const fw_source_frame *frame, bool is_first,
                        const struct answer_style *style)
{
    if (style->with_functions) {
        fputs(style->is_pretty && !is_first ? " (inlined by) " : "", stdout);
        text_print(stdout, frame->function ?: "??");
        fputs(style->is_pretty ? " at " : "\n", stdout);
    }
    text_print(stdout, shown_path(frame->file, style) ?: "??");
    if (style->layout == STYLE_LLVM)
        printf(":%" PRIu32 ":%" PRIu32 "\n", frame->line, frame->column);
    else if (frame->discriminator != 0)
        printf(":%" PRIu32 " (discriminator %" PRIu32 ")\n", frame->line, frame->discriminator);
    else
        printf(":%" PRIu32 "\n", frame->line);
}

static void print_data(const struct answer *answer)
{
    const fw_source_frame *data = answer->frames;
    text_print(stdout, data->function ?: "??");
    printf("\n%" PRIu64 " %" PRIu64 "\n", data->function_address, answer->data_size);
    text_print(stdout, data->file ?: "??");
    puts(data->file ? ":0" : ":?");
}

static void print_text(const struct answer *answer, const struct answer_style *style)
{
    if (style->with_address && answer->query->has_address)
        printf("0x%" PRIx64 "%s", answer->query->address, style->is_pretty ? ": " : "\n");
    if (answer->query->is_data) {
        print_data(answer);
    } else {
        for (const fw_source_frame *frame = answer->frames; frame; frame = frame->inlined_into)
            print_frame(frame, frame == answer->frames, style);
    }
    if (style->layout == STYLE_LLVM)
        putchar('\n');
}

/* It may go to a terminal, and unlike a crash report it is not all escaped as ASCII. */
static json_t *clean_text(const char *text)
{
    char *clean = text_clean(text ?: "");
    json_t *value = json_string(clean);
    free(clean);
    return value;
}

static json_t *json_of_frame(const fw_source_frame *frame, const struct answer_style *style)
{
    return json_pack(
        "{sI sI so so sI so so sI}", "Column", (json_int_t)frame->column, "Discriminator",
        (json_int_t)frame->discriminator, "FileName", clean_text(shown_path(frame->file, style)),
        "FunctionName", clean_text(style->with_functions ? frame->function : NULL), "Line",
        (json_int_t)frame->line, "StartAddress",
        frame->function_address ? json_of_address(frame->function_address) : json_string(""),
        "StartFileName", clean_text(shown_path(frame->function_file, style)), "StartLine",
        (json_int_t)frame->function_line);
}

static bool print_json(const struct answer *answer, const struct answer_style *style)
{
    const fw_source_frame *frame = answer->frames;
    json_t *root = json_pack("{so}", "ModuleName", clean_text(answer->query->module));
    int failed = 0;
    if (answer->query->has_address)
        failed |= json_object_set_new(root, "Address", json_of_address(answer->query->address));
    if (answer->failure) {
        failed |= json_object_set_new(root, "Error",
                                      json_pack("{so}", "Message", clean_text(answer->failure)));
    } else if (answer->query->is_data) {
        failed |= json_object_set_new(root, "Data",
                                      json_pack("{so so so}", "Name", clean_text(frame->function),
                                                "Size", json_of_address(answer->data_size), "Start",
                                                json_of_address(frame->function_address)));
    } else {
        failed |= json_object_set_new(root, "Symbol", json_array());
        for (; frame; frame = frame->inlined_into)
            failed |=
                json_array_append_new(json_object_get(root, "Symbol"), json_of_frame(frame, style));
    }
    size_t flags = JSON_SORT_KEYS | (style->is_pretty ? JSON_INDENT(2) : JSON_COMPACT);
    failed = failed || (json_dumpf(root, stdout, flags) != 0 && !ferror(stdout));
    json_decref(root);
    return !failed;
}

bool answer_print(const struct answer *answer, const struct answer_style *style)
{
    if (style->layout == STYLE_JSON)
        return print_json(answer, style);
    print_text(answer, style);
    return true;
}
