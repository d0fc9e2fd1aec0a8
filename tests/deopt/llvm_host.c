/* Runs an object from llc: llvm_host OBJECT [managed [invalid]]
 * Each line of input is a function and its arguments, as "f:BITS" or "i:BITS". It prints the
 * result.
 */
#include "canaries.h"
#include "fold.h"
#include "heap.h"

static fw_unit *unit;
static uint32_t is_invalid;

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    uint64_t result = exit->result.integer[0] =
        fold(run_frames(exit->frames, exit->frame_count), exit->reason);
    memcpy(exit->result.vector[0].bytes, &result, sizeof result);
    return FW_EXIT_DONE;
}

static void *allocate(void *context, const fw_exit_object *object)
{
    (void)context;
    collect();
    return new_cell(object->shape);
}

static void fill(void *context, const fw_exit_object *object)
{
    (void)context;
    for (uint32_t i = 0; i < object->field_count; i++)
        ((struct cell *)object->reference)->links[i] = object->fields[i].reference;
}

/* The frames of managed.ll. */
static fw_exit_end interpret_managed(void *context, fw_exit *exit)
{
    (void)context;
    if (exit->frames[0].function == 9) {
        if (exit->frames[0].position == 1)
            MUST(fw_unit_invalidate(exit->unit, &error));
        fw_deopt_safepoint(self);
        return printf("constructor\n"), FW_EXIT_DONE;
    }
    collect();
    const fw_value *outer = exit->frames[0].values;
    const fw_value *inner = exit->frames[1].values;
    const struct cell *box = outer[0].reference;
    const struct cell *loop = inner[0].reference;
    EXPECT(exit->frame_count == 2 && number_in(box) == 100 && box->links[0] == own_root);
    EXPECT(number_in(loop) == 200 && loop->links[0] == loop && loop->links[1] == own_root);
    EXPECT(inner[1].is_dead && inner[2].i32 == 0x80);
    exit->result.integer[0] = 1000 + inner[3].bits;
    return FW_EXIT_DONE;
}

static void call_out(uint64_t invalidates)
{
    is_invalid = invalidates != 0;
    if (is_invalid)
        MUST(fw_unit_invalidate(unit, &error));
    collect();
}

static void *resolve(void *context, const char *symbol)
{
    (void)context;
    return strcmp(symbol, "call_out") == 0     ? (void *)call_out
           : strcmp(symbol, "is_invalid") == 0 ? (void *)&is_invalid
                                               : NULL;
}

CALLS_CODE void run_managed(void)
{
    uint64_t (*outer)(struct cell *, uint64_t, uint8_t) =
        fw_object_symbol(fw_unit_object(unit), "outer");
    own_root = new_cell(7);
    EXPECT(outer(own_root, 0, 0x80) == 7 && outer(own_root, 1, 0x80) == 1007);
    fw_deopt_safepoint(self);
    EXPECT(released_count() == 1);
}

static void run_lines(void)
{
    const void *caller = make_caller();
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        const void *function = fw_object_symbol(fw_unit_object(unit), strtok(line, " \n"));
        forget_arguments();
        for (const char *word; (word = strtok(NULL, " \n"));)
            pass_argument(word[0] == 'f', strtoull(word + 2, NULL, 10));
        call_among_canaries(caller, function);
        EXPECT(found.integers[0] == found.vectors[0]);
        printf("%llu\n", (unsigned long long)found.integers[0]);
    }
}

int main(int count, char **arguments)
{
    static uint8_t bytes[16 << 20];
    size_t size = read_file(arguments[1], bytes, sizeof bytes);
    start_runtime((fw_deopt_options){
        .resume = count > 2 ? interpret_managed : interpret, .allocate = allocate, .fill = fill});
    fw_object_options options = {sizeof options, arguments[1], .resolve = resolve};
    MUST(fw_deopt_load(deopt, bytes, size, &options, NULL, &unit, &error));
    if (count > 3)
        EXPECT(released_count() == 0 && fw_deopt_reclaim(deopt) == 1);
    else
        (count > 2 ? run_managed : run_lines)();
    stop_runtime();
    return 0;
}
