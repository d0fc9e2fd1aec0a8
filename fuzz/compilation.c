/* The input as a compile dump, as the text form of the IR, and as the options of --jit. */
#include "../tests/wasm/ir_parse.h"
#include "fuzz.h"
#include "wasm/tier/replay.h"

/* A compilation may be refused, but it must not fault. */
static void expect_no_fault(fw_status status, const fw_error *error)
{
    if (status == FW_ERROR_FAULT && strstr(error->message, "SIG")) {
        fprintf(stderr, "%s\n", error->message);
        abort();
    }
}

static void read_as_dump(const uint8_t *data, size_t size)
{
    struct replayer replayer;
    fw_error error;
    if (replayer_init(&replayer, as_file(data, size), NULL, NULL) == FW_OK)
        expect_no_fault(replayer_run(&replayer, stderr, &error), &error);
    replayer_deinit(&replayer);
}

struct parsing {
    struct ir_work work;
    char *text;
};

static void parse(void *context)
{
    struct parsing *parsing = context;
    struct ir_graph graph;
    ir_graph_init(&graph, &parsing->work);
    ir_parse(&graph, parsing->text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct parsing parsing = {.text = strndup((const char *)data, size)};
    struct tier_options options;
    fw_error error;
    if (!parsing.text || !ir_work_init(&parsing.work))
        abort();
    parsing.work.budget = UINT32_MAX;
    expect_no_fault(fw_replay_protect("text", parse, &parsing, NULL, &error), &error);
    ir_work_deinit(&parsing.work);
    tier_options_init(&options);
    tier_options_parse(&options, parsing.text, NULL);
    tier_options_deinit(&options);
    free(parsing.text);
    read_as_dump(data, size);
    return 0;
}
