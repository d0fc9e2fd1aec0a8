/* Programs for gdb, perf and the profiler to look at: scenarios NAME [PLACEMENT] */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assembler.h"
#include "spin.h"

typedef void *native(void *);
typedef void generated(native *callee);

static fw_jit *jit;
static struct assembler a;
static enum placement where;

SPINNER(busy, 150)

static __attribute__((noinline)) void *stop_here(void *unused)
{
    __asm__ volatile("");
    return unused;
}

/* Its call is at lib.js:31, in `inlined`, which main.js:12 calls. */
static generated *make(const char *name, generated *callee, ptrdiff_t words, fw_code **published)
{
    assemble_caller(&a, (uintptr_t)callee, words);
    fw_inline_site site = {"inlined", "lib.js", 30, .call_line = 12};
    fw_position positions[] = {{.line = 10},
                               {.offset = 1, .line = 31, .site = 1},
                               {.offset = (uint32_t)a.size - 1, .line = 13}};
    void *code = place_code(jit, &a, where);
    fw_function function = {sizeof function,        name, code,  a.size, a.frame, "main.js", 10,
                            .positions = positions, 3,    &site, 1};
    MUST(fw_jit_publish(jit, &function, 1, published, &error));
    return (generated *)code;
}

static generated *make_numbered(int number, fw_code **published)
{
    char name[32];
    snprintf(name, sizeof name, "numbered_%d", number);
    return make(name, NULL, 1, published);
}

static void nested(void)
{
    make("outer", make("inner", NULL, 1, NULL), 2, NULL)(busy);
}

/* Each function is published among others that come and go, and runs at once. */
static void regrouped(void)
{
    fw_code *published[40];
    generated *target = make("target", NULL, 1, NULL);
    for (int i = 0; i < 40; i++) {
        make_numbered(i, &published[i])(stop_here);
        if (i % 3 == 2)
            fw_jit_retire(jit, published[i - 1]);
        if (i % 10 == 0)
            target(stop_here);
    }
    raise(SIGTRAP);
}

static void enabled_late(void)
{
    generated *early = make("outer", make("inner", NULL, 1, NULL), 2, NULL);
    MUST(fw_jit_enable(jit, FW_JIT_GDB | FW_JIT_PERF_MAP | FW_JIT_JITDUMP, &error));
    early(busy);
}

static void reused(void)
{
    fw_code *published;
    generated *first = make("first", NULL, 1, &published);
    first(busy);
    fw_jit_retire(jit, published);
    release_code(jit, (void *)first, where);
    generated *second = make("second", NULL, 5, NULL);
    EXPECT(first == second || where == ELSEWHERE);
    second(busy);
}

static void overwritten(void)
{
    fw_code *published;
    generated *old = make("old", NULL, 1, &published);
    old(stop_here);
    fw_jit_retire(jit, published);
    release_code(jit, (void *)old, where);
    assembler_begin(&a);
    while (a.size < 40)
        emit(&a, "\x90");
    const void *code = publish_code(jit, &a, "new", where, NULL);
    puts(code == (void *)old && memcmp(code, a.bytes, a.size) == 0 ? "intact" : "damaged");
}

/* Two JITs take turns in one page. */
static void interleaved(void)
{
    fw_jit *both[] = {jit, NULL};
    MUST(fw_jit_create(NULL, &both[1], &error));
    assemble_caller(&a, 0, 0);
    size_t size = a.size;
    for (; a.size < 4 * size; a.size += size)
        memcpy(a.bytes + a.size, a.bytes, size);
    char *code = place_code(jit, &a, ELSEWHERE);
    for (size_t i = 0; i < 4; i++) {
        char name[] = {'f', (char)('0' + i), 0};
        fw_function function = function_at(code + i * size, size, name, a.frame);
        MUST(fw_jit_publish(both[i % 2], &function, 1, NULL, &error));
    }
    for (size_t i = 0; i < 4; i++)
        ((generated *)(code + i * size))(stop_here);
}

/* Its description is larger than the sampler's whole buffer. */
static void huge(void)
{
    static fw_position positions[2000000];
    assemble_caller(&a, 0, 1);
    fw_function function = function_at(place_code(jit, &a, where), a.size, "vast", a.frame);
    function.positions = positions;
    function.position_count = sizeof positions / sizeof positions[0];
    MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
    ((generated *)function.code)(busy);
}

static void forked(void)
{
    generated *shared = make("shared", NULL, 1, NULL);
    pid_t child = fork();
    make(child ? "parents" : "childs", shared, child ? 2 : 3, NULL)(busy);
    if (child == 0)
        _exit(0);
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    printf("%d\n", child);
}

/* No page may become executable, as under systemd's MemoryDenyWriteExecute. */
static void forked_under_mdwe(void)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, UNSUPPORTED = 77 };
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0)
        _exit(UNSUPPORTED);
    forked();
}

/* Standard error is closed when the map is opened. Later the map's number goes to a descriptor that
 * the program has opened for the same file, which no inode tells from ours. */
static void descriptors_reused(void)
{
    enum { NUMBERS = 64 };
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    close(STDERR_FILENO);
    MUST(fw_jit_enable(jit, FW_JIT_PERF_MAP, &error));
    make("first", NULL, 1, NULL);
    fputs("1000 10 printed\n", stderr);
    closefrom(STDERR_FILENO);
    for (int number = STDERR_FILENO; number < NUMBERS; number++)
        EXPECT(open(path, O_RDWR) == number);
    make("second", NULL, 2, NULL);
    for (int number = STDERR_FILENO; number < NUMBERS; number++)
        EXPECT(lseek(number, 0, SEEK_CUR) == 0);
}

/* A batch in one allocation, each function calling the next. The first two touch, and the last
 * comes after a small hole. */
static void touching(void)
{
    enum { COUNT = 3, HOLE = 23 };
    const char *names[COUNT] = {"low", "middle", "high"};
    fw_function functions[COUNT];
    assemble_caller(&a, 1, 1);
    size_t size = a.size;
    void *code;
    MUST(fw_jit_allocate(jit, COUNT * size + HOLE, &code, &error));
    for (size_t i = 0; i < COUNT; i++) {
        char *start = (char *)code + i * size + (i == 2 ? HOLE : 0);
        a.frame = NULL;
        assemble_caller(&a, i + 1 < COUNT ? (uintptr_t)start + size + i * HOLE : (uintptr_t)busy,
                        (ptrdiff_t)i + 1);
        MUST(fw_jit_write(jit, start, a.bytes, size, &error));
        functions[i] = function_at(start, size, names[i], a.frame);
    }
    MUST(fw_jit_publish(jit, functions, COUNT, NULL, &error));
    ((generated *)code)(NULL);
}

static void oddly_named(void)
{
    make("two\nlines \x1b[2J <b>;", NULL, 1, NULL)(busy);
}

/* ---- An interpreter whose one native activation runs several frames ---- */

struct activation {
    const char *pc;
    struct activation *caller;
    void *stack;
};

static _Thread_local struct activation *innermost;
static const char bytecode[3][4];

static __attribute__((noinline)) void interpret(int first, int count, generated *code,
                                                native *callee)
{
    struct activation frames[2];
    struct activation *outside = innermost;
    for (int i = 0; i < count; i++) {
        frames[i] =
            (struct activation){&bytecode[first + i][2], innermost, __builtin_frame_address(0)};
        __atomic_store_n(&innermost, &frames[i], __ATOMIC_RELEASE);
    }
    code(callee);
    __atomic_store_n(&innermost, outside, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) void *reenter(void *unused)
{
    interpret(2, 1, make("inner", NULL, 1, NULL), busy);
    __asm__ volatile("");
    return unused;
}

static void attach(void)
{
    fw_interpreter layout = {sizeof layout, &innermost, offsetof(struct activation, caller),
                             offsetof(struct activation, pc), offsetof(struct activation, stack)};
    MUST(fw_jit_attach(jit, &layout, &error));
}

static void *interpret_on_thread(void *unused)
{
    attach();
    interpret(0, 2, make("outer", NULL, 1, NULL), reenter);
    __asm__ volatile("");
    return unused;
}

static void interpreted(void)
{
    const char *names[] = {"script", "helper", "callback"};
    for (int i = 0; i < 3; i++) {
        fw_function function = {sizeof function, names[i], bytecode[i], sizeof bytecode[i],
                                .flags = FW_FUNCTION_INTERPRETED};
        MUST(fw_jit_publish(jit, &function, 1, NULL, &error));
    }
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, interpret_on_thread, NULL) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);

    /* A list that loops, and one that leads nowhere. */
    attach();
    struct activation loop = {bytecode[0], &loop, __builtin_frame_address(0)};
    __atomic_store_n(&innermost, &loop, __ATOMIC_SEQ_CST);
    busy(NULL);
    __atomic_store_n(&innermost, (struct activation *)8, __ATOMIC_SEQ_CST);
    busy(NULL);
    fw_jit_detach(jit, &innermost);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"nested", nested},
                     {"regrouped", regrouped},
                     {"enabled_late", enabled_late},
                     {"reused", reused},
                     {"forked", forked},
                     {"forked_under_mdwe", forked_under_mdwe},
                     {"descriptors_reused", descriptors_reused},
                     {"oddly_named", oddly_named},
                     {"interpreted", interpreted},
                     {"touching", touching},
                     {"overwritten", overwritten},
                     {"interleaved", interleaved},
                     {"huge", huge}};
    where = placement_named(count > 2 ? arguments[2] : "allocated");
    printf("%d\n", getpid());
    fflush(stdout);
    MUST(fw_jit_create(NULL, &jit, &error));
    for (size_t i = 0; i < sizeof scenarios / sizeof scenarios[0]; i++) {
        if (strcmp(arguments[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
