#include "wasm/tier/compile.h"

#include <framewright/crash.h>

#include "base/text.h"
#include "wasm/ir/text.h"
#include "wasm/ir/verify.h"
#include "wasm/opt/passes.h"
#include "wasm/runtime/float_mode.h"

/* In the units of ir_spend. A usual function takes about 30 for each byte. */
enum { LEAST_BUDGET = 20000000, BUDGET_PER_BYTE = 300, FORCED_EXITS_FACTOR = 8 };

#define PASS(work, which) FW_PHASE(ir_pass_names[(work)->pass = (which)], NULL)

static bool is_shown(const struct ir_work *work)
{
    bool shows = work->options->prints || ir_is_traced(work, work->pass);
    if (shows)
        fprintf(work->trace, "; after %s\n", ir_pass_names[work->pass]);
    return shows;
}

static void finish_pass(struct ir_graph *graph)
{
    /* The passes change nothing but by steps. */
    if (!graph->is_analyzed || graph->work->step_counts[graph->work->pass] > 0)
        ir_tidy(graph);
    if (is_shown(graph->work))
        ir_print(graph, graph->work->trace);
    if (graph->work->options->verifies)
        ir_verify(graph);
}

void compiler_optimize(struct ir_graph *graph, enum ir_pass pass)
{
    static void (*const passes[IR_PASS_COUNT])(struct ir_graph *) = {[IR_PASS_FOLD] = opt_fold,
                                                                     [IR_PASS_GVN] = opt_gvn,
                                                                     [IR_PASS_PRE] = opt_pre,
                                                                     [IR_PASS_DSE] = opt_dse,
                                                                     [IR_PASS_DCE] = opt_dce};
    if (!ir_is_enabled(graph->work, pass))
        return;
    PASS(graph->work, pass);
    passes[pass](graph);
    finish_pass(graph);
}

static void build(struct compiler *compiler, struct ir_graph *graph)
{
    const struct ir_work *work = &compiler->work;
    PASS(&compiler->work, IR_PASS_BUILD);
    ir_graph_init(graph, &compiler->work);
    build_graph(graph, &compiler->request, &compiler->record);
    if (work->options->prints || work->options->traced)
        build_print_sites(compiler->request.module, &compiler->record, work->trace);
    finish_pass(graph);
}

static struct x64_function *select_instructions(struct ir_graph *graph)
{
    PASS(graph->work, IR_PASS_SELECT);
    struct x64_function *function = x64_select(graph);
    if (is_shown(graph->work))
        x64_print(function, graph->work->trace);
    return function;
}

static void allocate_registers(struct ir_work *work, struct x64_function *function)
{
    PASS(work, IR_PASS_ALLOCATE);
    x64_allocate(function);
    if (is_shown(work))
        x64_print(function, work->trace);
}

static void emit(struct compiler *compiler, struct x64_function *function)
{
    PASS(&compiler->work, IR_PASS_EMIT);
    x64_emit(function, compiler->templates, &compiler->code);
    if (is_shown(&compiler->work))
        x64_disassemble(&compiler->code, compiler->work.trace);
}

static void announce(const struct compiler *compiler, const char *name)
{
    const struct ir_work *work = &compiler->work;
    if (!work->options->prints && !work->options->traced)
        return;
    fputs("; compiling ", work->trace);
    text_print(work->trace, name);
    if (compiler->request.loop)
        fprintf(work->trace, " from the loop at %u", compiler->request.loop);
    fputc('\n', work->trace);
}

void compiler_pipeline(void *context)
{
    struct compiler *compiler = context;
    char buffer[WASM_UNNAMED_SIZE];
    const char *name =
        wasm_function_name(compiler->request.module, compiler->request.function, buffer);
    FW_PHASE("compiling", name);
    announce(compiler, name);

    struct ir_graph graph;
    build(compiler, &graph);
    compiler_optimize(&graph, IR_PASS_FOLD);
    compiler_optimize(&graph, IR_PASS_GVN);
    compiler_optimize(&graph, IR_PASS_PRE);
    compiler_optimize(&graph, IR_PASS_DSE);
    compiler_optimize(&graph, IR_PASS_DCE);
    if (compiler->is_cancelled && *compiler->is_cancelled)
        return;
    struct x64_function *function = select_instructions(&graph);
    allocate_registers(&compiler->work, function);
    emit(compiler, function);
}

fw_status compiler_run(struct compiler *compiler, const struct build_request *request,
                       const struct ir_options *options, fw_steps *steps, FILE *trace,
                       fw_replay **dump, fw_error *error)
{
    const struct wasm_body *body = &request->module->functions.items[request->function];
    uint64_t budget = LEAST_BUDGET + (uint64_t)BUDGET_PER_BYTE * (body->end - body->start);
    struct ir_work *work = &compiler->work;
    ir_work_reset(work);
    work->options = options;
    work->trace = trace;
    work->steps = steps;
    work->budget = options->budget ?: budget * (options->forces_exits ? FORCED_EXITS_FACTOR : 1);
    compiler->request = *request;
    compiler->record = (struct build_record){0};
    compiler->code = (struct x64_code){0};
    compiler->steps_left = fw_steps_left(steps);
    IN_GUESTS_FLOAT_MODE(); /* constants are folded as the guest would compute them */
    return fw_replay_protect(TIER_COMPILER_NAME, compiler_pipeline, compiler, dump, error);
}

bool compiler_init(struct compiler *compiler)
{
    *compiler = (struct compiler){.templates = calloc(1, sizeof *compiler->templates)};
    return ir_work_init(&compiler->work) && compiler->templates;
}

void compiler_deinit(struct compiler *compiler)
{
    ir_work_deinit(&compiler->work);
    free(compiler->templates);
}
