/* Reads the IR's text form, runs the passes that its arguments name, and prints the result. */
#include <stdlib.h>

#include "ir_parse.h"
#include "wasm/tier/compile.h"

struct job {
    struct ir_work work;
    char *text;
    char **passes;
};

static void run(void *context)
{
    struct job *job = context;
    struct ir_graph graph;
    ir_graph_init(&graph, &job->work);
    ir_parse(&graph, job->text);
    for (char **name = job->passes; *name; name++) {
        unsigned pass = IR_PASS_FOLD;
        while (strcmp(ir_pass_names[pass], *name) != 0) {
            if (++pass > IR_PASS_DCE)
                fw_replay_fail("%s is no pass", *name);
        }
        compiler_optimize(&graph, pass);
    }
    ir_print(&graph, stdout);
}

int main(int argc, char **argv)
{
    (void)argc;
    struct job job = {.passes = argv + 1};
    fw_error error;
    static char text[1 << 24];
    if (fread(text, 1, sizeof text, stdin) == sizeof text || !ir_work_init(&job.work))
        return 2;
    job.text = text;
    job.work.options = &(struct ir_options){.verifies = true};
    job.work.budget = UINT32_MAX;
    fw_status status = fw_replay_protect("passes", run, &job, NULL, &error);
    if (status != FW_OK)
        fprintf(stderr, "%s\n", error.message);
    ir_work_deinit(&job.work);
    return status != FW_OK;
}
