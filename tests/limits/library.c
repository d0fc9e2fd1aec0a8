/* Takes the library to one of its stated limits, uses what it made there, and goes one past it. */
#include <framewright/crash.h>
#include <sys/mman.h>

#include "client.h"
#include "scenario.h"

#define GIGABYTE ((size_t)1 << 30)

enum { MEGABYTE = 1 << 20 };

static fw_jit *create_jit(size_t capacity)
{
    fw_jit *created;
    MUST(fw_jit_create(&(fw_jit_options){sizeof(fw_jit_options), capacity, 0}, &created, &error));
    return created;
}

static char *addresses(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(start != MAP_FAILED);
    return start;
}

static fw_function function_at(const void *code, size_t size)
{
    emitter_begin(e, 0, 0, FROM_SP);
    fw_frame_reset(e->frame);
    return (fw_function){sizeof(fw_function), "f", code, size, e->frame, .file = "f.js"};
}

static uint32_t line_at(const void *address)
{
    fw_jit_frame frame;
    EXPECT(fw_jit_lookup(address, &frame, 1) == 1);
    return frame.line;
}

static void jits(void)
{
    for (uint32_t i = 0; i < 256; i++) {
        void *code;
        jit = create_jit(MEGABYTE);
        MUST(fw_jit_allocate(jit, 16, &code, &error));
        fw_function function = function_at(code, 16);
        function.line = i;
        MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
        EXPECT(line_at(code) == i);
    }
    EXPECT_REFUSAL(fw_jit_create(NULL, &jit, &error), FW_ERROR_BUSY, "256");
}

static void code_in_the_range(void)
{
    void *code;
    jit = create_jit(GIGABYTE);
    MUST(fw_jit_allocate(jit, GIGABYTE, &code, &error));
    fw_function function = function_at(code, GIGABYTE);
    function.line = 7;
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
    EXPECT(line_at((char *)code + GIGABYTE - 1) == 7);
    EXPECT_REFUSAL(fw_jit_allocate(jit, 1, &code, &error), FW_ERROR_MEMORY, "capacity");
    EXPECT_REFUSAL(
        fw_jit_create(&(fw_jit_options){sizeof(fw_jit_options), GIGABYTE + 1, 0}, &jit, &error),
        FW_ERROR_ARGUMENT, "1 GB");
}

static void code_elsewhere(void)
{
    enum { COUNT = 16384 };
    jit = create_jit(0);
    char *start = addresses((size_t)(COUNT + 1) * MEGABYTE);
    fw_function function = function_at(start, 16);
    for (; function.line < COUNT; function.line++) {
        function.code = start + (size_t)function.line * MEGABYTE;
        MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
    }
    for (size_t i = 0; i < COUNT; i++)
        EXPECT(line_at(start + i * MEGABYTE) == i);
    function.code = start + (size_t)COUNT * MEGABYTE;
    EXPECT_REFUSAL(fw_jit_publish(jit, &function, 1, NULL, &error), FW_ERROR_MEMORY, "16384");
}

static void a_function(void)
{
    enum { COUNT = 1 << 24 };
    jit = create_jit(0);
    char *start = addresses(GIGABYTE + 1);
    fw_position *positions = calloc(COUNT + 1, sizeof *positions);
    EXPECT(positions);
    for (uint32_t i = 0; i < COUNT; i++)
        positions[i] = (fw_position){.offset = i * 64, .line = i + 1};
    fw_function function = function_at(start, GIGABYTE + 1);
    EXPECT_REFUSAL(fw_jit_publish(jit, &function, 1, NULL, &error), FW_ERROR_ARGUMENT, "1 GB");
    function.code_size = GIGABYTE;
    function.positions = positions;
    function.position_count = COUNT + 1;
    EXPECT_REFUSAL(fw_jit_publish(jit, &function, 1, NULL, &error), FW_ERROR_UNSUPPORTED,
                   "positions");
    function.position_count = COUNT;
    fw_frame_grow(e->frame, 8, GIGABYTE);
    fw_frame_grow(e->frame, 16, 16);
    EXPECT_REFUSAL(fw_jit_publish(jit, &function, 1, NULL, &error), FW_ERROR_ARGUMENT, "1 GB");
    fw_frame_reset(e->frame);
    fw_frame_grow(e->frame, 8, GIGABYTE - 16);
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
    EXPECT(line_at(start + GIGABYTE - 1) == COUNT);
    free(positions);
}

static void names(void)
{
    static char name[MEGABYTE];
    jit = create_jit(MEGABYTE);
    memset(name, 'n', sizeof name - 1024);
    char *start = addresses(MEGABYTE);
    fw_function function = function_at(start, 16);
    function.name = name;
    fw_code *last;
    for (size_t i = 0; i < 30; i++) {
        MUST(fw_jit_publish(jit, &function, 1, &last, &error));
        function.code = start += 64;
    }
    memset(name, 'n', sizeof name - 1);
    fw_status status = FW_OK;
    fw_error failure;
    for (size_t i = 0; i < 3 && status == FW_OK; i++) {
        function.code = start += 64;
        status = fw_jit_publish(jit, &function, 1, NULL, &failure);
    }
    EXPECT(status == FW_ERROR_MEMORY && strstr(failure.message, "capacity"));
    fw_jit_retire(jit, last);
    name[MEGABYTE / 2] = '\0';
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
}

static sem_t prepared;

static void *prepare_and_wait(void *prepare)
{
    ((void (*)(void))prepare)();
    sem_post(&prepared);
    wait_for_ever();
    return NULL;
}

static void start_threads(int count, void (*prepare)(void))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    sem_init(&prepared, 0, 0);
    for (int i = 0; i < count; i++)
        EXPECT(pthread_create(&(pthread_t){0}, &attributes, prepare_and_wait, prepare) == 0);
    for (int i = 0; i < count; i++)
        EXPECT(sem_wait(&prepared) == 0);
}

static fw_status attach_number(size_t number, fw_error *error)
{
    static __thread void *innermost[9];
    return fw_jit_attach(
        jit, &(fw_interpreter){sizeof(fw_interpreter), &innermost[number], 0, 8, 16}, error);
}

static void attach_one(void)
{
    MUST(attach_number(0, &error));
}

static void attach_eight(void)
{
    for (size_t i = 0; i < 8; i++)
        MUST(attach_number(i, &error));
    EXPECT_REFUSAL(attach_number(8, &error), FW_ERROR_BUSY, "8 interpreters");
}

static void interpreters(void)
{
    jit = create_jit(MEGABYTE);
    start_threads(500, attach_eight);
    jit = create_jit(MEGABYTE);
    start_threads(10000, attach_one);
}

enum { STATE_VALUES = 1 << 20 };

static fw_exit_end count_values(void *context, fw_exit *exit)
{
    (void)context;
    for (size_t i = 0; i < exit->frame_count; i++) {
        for (size_t j = 0; j < exit->frames[i].value_count; j++)
            exit->result.integer[0] += exit->frames[i].values[j].bits;
    }
    return FW_EXIT_DONE;
}

/* Each value is 1. */
static void add_state(size_t frames, size_t values_each)
{
    emit_stub(e, FW_STUB_EXIT, 1);
    for (size_t i = 0; i < frames; i++) {
        fw_states_frame(e->states, i, 0);
        for (size_t j = 0; j < values_each; j++)
            fw_states_constant(e->states, FW_TYPE_I32, 1);
    }
}

static void expect_too_many(const char *cause)
{
    void *code;
    fw_unit *unit;
    EXPECT_REFUSAL(try_publishing(jit, deopt, e, &code, &unit, &error), FW_ERROR_ARGUMENT, cause);
}

static void a_state(void)
{
    start_runtime((fw_deopt_options){.resume = count_values, .storage_limit = 64 << 20});
    for (size_t frames = 1; frames <= STATE_VALUES; frames *= STATE_VALUES) {
        emitter_begin(e, 0, 16, FROM_SP);
        add_state(frames, STATE_VALUES / frames);
        EXPECT(call_code(publish(NULL), 0) == STATE_VALUES);
    }
    fw_states_frame(e->states, 0, 0);
    expect_too_many("limit on frames");
}

static void a_unit(void)
{
    start_runtime((fw_deopt_options){.resume = count_values, .storage_limit = 64 << 20});
    emitter_begin(e, 0, 16, FROM_SP);
    for (int i = 0; i < 64; i++)
        add_state(1, STATE_VALUES);
    EXPECT(call_code(publish(NULL), 0) == STATE_VALUES);
    add_state(1, 1);
    expect_too_many("limit on values");
}

static void a_save_area(void)
{
    enum { WORDS = 65536 };
    start_runtime((fw_deopt_options){.resume = count_values});
    EXPECT(!fw_area_size((size_t)INT32_MAX + 1, 1, 1) && !fw_area_size(1, 1, WORDS + 1));
    void *memory = malloc(fw_area_size(INT32_MAX, 2, WORDS));
    fw_area *area;
    MUST(fw_area_create(self, memory, INT32_MAX, 2, WORDS, &area, &error));
    emitter_begin(e, 0, 0, FROM_SP);
    fw_states_begin(e->states, 1, 1);
    fw_states_frame(e->states, 0, 0);
    fw_states_word(e->states, FW_TYPE_I64, WORDS - 1);
    fw_unit *kernel;
    size_t first;
    size_t count;
    MUST(fw_deopt_publish_kernel(deopt, "wide", e->states, NULL, &kernel, &error));
    MUST(fw_area_next(area, kernel, &first, &count, &error));
    EXPECT(first == 0 && count == INT32_MAX);
    fw_area_destroy(area);
    free(memory);
}

static fw_status load(const char *path, fw_object **object, fw_error *error)
{
    static char bytes[3 * MEGABYTE];
    size_t size = read_file(path, bytes, sizeof bytes);
    return fw_object_create(jit, bytes, size, NULL, object, error);
}

static void expect_working(const fw_object *object)
{
    EXPECT(((int (*)(int))fw_object_symbol(object, "count"))(0) == 1);
}

static void objects(void)
{
    fw_object *object;
    jit = create_jit(GIGABYTE);
    EXPECT_REFUSAL(load("over.o", &object, &error), FW_ERROR_UNSUPPORTED, "1 GB");
    MUST(load("full.o", &object, &error));
    expect_working(object);
    fw_object_destroy(object);
    for (int i = 0; i < 21000; i++) {
        MUST(load("small.o", &object, &error));
        expect_working(object);
    }
}

static void add_section(void *context, fw_crash_dump *dump, const fw_fault *fault)
{
    (void)fault;
    fw_crash_dump_text(dump, context, "text");
}

FRAME int recurse(int depth)
{
    return depth > 0 ? recurse(depth - 1) ^ *nowhere : *nowhere;
}

static void do_nothing(void)
{
}

/* It crashes. */
static void a_report(void)
{
    static char value[4032];
    static char keys[257][60];
    memset(value, 'v', sizeof value - 1);
    MUST(fw_crash_install(NULL, &error));
    for (int i = 0; i <= 256; i++) {
        snprintf(keys[i], sizeof keys[i], "%059d", i);
        EXPECT((fw_crash_annotate(keys[i], value, NULL) == FW_OK) == (i < 256));
        EXPECT((fw_crash_add_agent(keys[i], add_section, keys[i], NULL) == FW_OK) == (i < 16));
    }
    for (int i = 0; i <= 512; i++)
        fw_crash_event(keys[i % 256], value);
    start_threads(2000, do_nothing);
    settle();
    recurse(2000);
}

int main(int count, char **arguments)
{
    static const struct named_test tests[] = {
        TEST(jits),        TEST(code_in_the_range), TEST(code_elsewhere), TEST(a_function),
        TEST(names),       TEST(interpreters),      TEST(a_state),        TEST(a_unit),
        TEST(a_save_area), TEST(objects),           TEST(a_report),
    };
    return count != 2 || run_tests(tests, COUNT(tests), arguments);
}
