#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/with_jit.h"

static void assemble_constant(uint64_t value)
{
    assembler_begin(&a);
    emit_set(&a, RAX, value);
    emit_return(&a);
}

static void write_constant(void *code, uint64_t value)
{
    assemble_constant(value);
    MUST(fw_jit_write(jit, code, a.bytes, a.size, &error));
}

static void *make_constant(uint64_t value)
{
    assemble_constant(value);
    return place_code(jit, &a, ALLOCATED);
}

static UNSANITIZED uint64_t call(void *code)
{
    return ((uint64_t (*)(void))code)();
}

/* As "r-xp", and " file" after it if the mapping has one. */
static const char *protection_of(const void *address)
{
    static char protection[16];
    char line[1024];
    FILE *maps = fopen("/proc/self/maps", "re");
    EXPECT(maps);
    while (fgets(line, sizeof line, maps)) {
        char *at;
        uintptr_t start = strtoul(line, &at, 16);
        uintptr_t end = strtoul(at + 1, &at, 16);
        assert_false(at[2] == 'w' && at[3] == 'x');
        if (start <= (uintptr_t)address && (uintptr_t)address < end)
            snprintf(protection, sizeof protection, "%.4s%s", at + 1,
                     strchr(at, '/') ? " file" : "");
    }
    fclose(maps);
    return protection;
}

static void code_is_private_and_never_writable(void **unused)
{
    (void)unused;
    void *code = make_constant(7);
    assert_int_equal((uintptr_t)code % 32, 0);
    assert_int_equal(call(code), 7);
    assert_string_equal(protection_of(code), "r-xp");
    assemble_constant(8);
    MUST(fw_jit_patch(jit, code, a.bytes, a.size, &error));
    assert_int_equal(call(code), 8);
    assert_string_equal(protection_of(code), "r-xp");
}

static void released_memory_is_used_again(void **unused)
{
    (void)unused;
    fw_jit *small;
    void *code;
    MUST(fw_jit_create(&(fw_jit_options){sizeof(fw_jit_options), .capacity = 1 << 20}, &small,
                       &error));
    for (int i = 0; i < 100; i++) {
        MUST((i % 2 ? fw_jit_allocate : fw_jit_reserve)(small, 600 << 10, &code, &error));
        assert_string_equal(protection_of(code), i % 2 ? "r-xp" : "---p");
        assert_refused(fw_jit_allocate(small, 600 << 10, &(void *){0}, &error), FW_ERROR_MEMORY,
                       "no room for 614400 bytes in a range of 1 MB");
        MUST(fw_jit_release(small, code, &error));
    }
    fw_jit_destroy(small);
}

static void after_a_fork_neither_changes_the_others_code(void **unused)
{
    (void)unused;
    void *parents = make_constant(1);
    void *childs = make_constant(2);
    int written[2];
    assert_int_equal(pipe(written), 0);
    pid_t child = fork();
    if (child == 0) {
        write_constant(childs, 20);
        _exit(read(written[0], &(char){0}, 1) != 1 || call(parents) != 1 || call(childs) != 20);
    }
    write_constant(parents, 10);
    assert_int_equal(write(written[1], "", 1), 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(call(parents), 10);
    assert_int_equal(call(childs), 2);
}

static void writing_needs_no_descriptor_and_spares_the_programs(void **unused)
{
    (void)unused;
    void *code = make_constant(1);
    pid_t child = fork();
    if (child == 0) {
        write_constant(code, 2);
        closefrom(3);
        int file = memfd_create("the program's", 0);
        for (int number = file + 1; number < 1024; number++)
            dup2(file, number);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
        write_constant(code, 3);
        _exit(call(code) != 3 || lseek(file, 0, SEEK_END) != 0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_child_without_fork_handlers_cannot_write_into_its_parent(void **unused)
{
    (void)unused;
    static volatile char secret = 'p';
    make_constant(1);
    pid_t child = _Fork();
    if (child == 0) {
        struct stat proc;
        struct stat file;
        EXPECT(stat("/proc/self", &proc) == 0);
        for (int number = 0; number < 1024; number++) {
            if (fstat(number, &file) == 0 && file.st_dev == proc.st_dev &&
                pwrite(number, "c", 1, (off_t)(uintptr_t)&secret) == 1)
                break;
        }
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(secret, 'p');
}

static atomic_bool is_done;
static atomic_long changes_seen;

/* Returns a value that is half of one patch and half of another, or NULL. */
static void *run_until_done(void *code)
{
    for (uint64_t last = 0; !is_done;) {
        uint64_t value = call(code);
        if (value >> 32 != (uint32_t)value)
            return (void *)value;
        changes_seen += value != last;
        last = value;
    }
    return NULL;
}

static void a_patch_across_two_pages_is_seen_whole(void **unused)
{
    (void)unused;
    void *block;
    MUST(fw_jit_allocate(jit, 3 * 4096, &block, &error));
    uint8_t *code = (uint8_t *)ROUND_UP((uintptr_t)block + 6, 4096) - 6;
    write_constant(code, 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_until_done, code), 0);
    for (uint64_t i = 1; i < 2000 || (changes_seen < 100 && i < 200000); i++) {
        assemble_constant(i << 32 | i);
        MUST(fw_jit_patch(jit, code, a.bytes, a.size, &error));
    }
    is_done = true;
    void *torn;
    assert_int_equal(pthread_join(thread, &torn), 0);
    assert_null(torn);
    assert_true(changes_seen >= 100);
}

static void misuse_is_refused(void **unused)
{
    (void)unused;
    void *pages;
    uint8_t *code = make_constant(1);
    fw_code *published;
    fw_function function = function_at(code, a.size, "held", NULL);
    MUST(fw_jit_publish(jit, &function, 1, &published, &error));
    MUST(fw_jit_reserve(jit, 1, &pages, &error));
    assert_refused(fw_jit_write(jit, code + 1, a.bytes, 32, &error), FW_ERROR_ARGUMENT,
                   "run past the end of the allocation");
    assert_refused(fw_jit_write(jit, pages, a.bytes, 1, &error), FW_ERROR_ARGUMENT,
                   "not in memory from fw_jit_allocate");
    assert_refused(fw_jit_patch(jit, &pages, a.bytes, 1, &error), FW_ERROR_ARGUMENT,
                   "not in memory from fw_jit_allocate");
    assert_refused(fw_jit_allocate(jit, SIZE_MAX, &pages, &error), FW_ERROR_MEMORY, "no room");
    assert_refused(fw_jit_release(jit, code + 1, &error), FW_ERROR_ARGUMENT, "no allocation");
    assert_refused(fw_jit_release(jit, code, &error), FW_ERROR_ARGUMENT, "still holds \"held\"");
    fw_jit_retire(jit, published);
    MUST(fw_jit_release(jit, code, &error));
    assert_refused(fw_jit_release(jit, code, &error), FW_ERROR_ARGUMENT, "no allocation");
    assert_refused(fw_jit_write(jit, code, a.bytes, 1, &error), FW_ERROR_ARGUMENT, "not in memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_TEST(code_is_private_and_never_writable),
        JIT_TEST(released_memory_is_used_again),
        JIT_TEST(after_a_fork_neither_changes_the_others_code),
        JIT_TEST(writing_needs_no_descriptor_and_spares_the_programs),
        JIT_TEST(a_child_without_fork_handlers_cannot_write_into_its_parent),
        JIT_TEST(a_patch_across_two_pages_is_seen_whole),
        JIT_TEST(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
