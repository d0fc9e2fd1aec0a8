#include "jit/jit.h"

#include <pthread.h>
#include <strings.h>

#include "arch/native.h"
#include "base/error.h"
#include "jit/gdb.h"
#include "jit/interpreters.h"
#include "jit/memory.h"
#include "jit/perf.h"
#include "jit/publish.h"
#include "jit/search_table.h"

#define TOOLS_VARIABLE "FRAMEWRIGHT_JIT"

enum { PERF_TOOLS = FW_JIT_PERF_MAP | FW_JIT_JITDUMP, ALL_TOOLS = FW_JIT_GDB | PERF_TOOLS };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers_once = PTHREAD_ONCE_INIT;
static bool has_fork_handlers;
static fw_jit *first;

void jit_lock(void)
{
    pthread_mutex_lock(&lock);
}

void jit_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

fw_jit *jit_first(void)
{
    return first;
}

unsigned jit_tools(const fw_jit *jit)
{
    jit_lock();
    unsigned tools = jit->tools;
    jit_unlock();
    return tools;
}

static void start_child(void)
{
    perf_close();
    for (fw_jit *jit = first; jit; jit = jit->next) {
        interpreters_after_fork(jit);
        /* Nobody can be told of a failure here. The child's next fw_jit_publish meets it again. */
        perf_add(jit, NULL, jit->tools, NULL);
        if (jit->tools & FW_JIT_PERF_MAP)
            memory_show_to_perf(jit);
    }
    jit_unlock();
}

static void install_fork_handlers(void)
{
    has_fork_handlers = pthread_atfork(jit_lock, jit_unlock, start_child) == 0;
}

static fw_status add_tools_of_environment(unsigned *tools, fw_error *error)
{
    static const struct {
        const char *name;
        unsigned tools;
    } words[] = {{"gdb", FW_JIT_GDB},
                 {"perf", PERF_TOOLS},
                 {"perf-map", FW_JIT_PERF_MAP},
                 {"jitdump", FW_JIT_JITDUMP}};
    const char *separators = ",;: \t\r\n";
    const char *text = secure_getenv(TOOLS_VARIABLE) ?: "";
    for (size_t length; (length = strcspn(text += strspn(text, separators), separators)) > 0;
         text += length) {
        size_t i = 0;
        while (i < COUNT_OF(words) &&
               (strlen(words[i].name) != length || strncasecmp(words[i].name, text, length) != 0))
            i++;
        if (i == COUNT_OF(words))
            return FAIL(error, FW_ERROR_ARGUMENT,
                        TOOLS_VARIABLE ": \"%.*s\" is none of gdb, perf, perf-map and jitdump",
                        (int)MIN(length, 100), text);
        *tools |= words[i].tools;
    }
    return FW_OK;
}

static fw_status enable(fw_jit *jit, unsigned tools, fw_error *error)
{
    if (tools & ~(unsigned)ALL_TOOLS)
        return FAIL(error, FW_ERROR_ARGUMENT, "0x%x is not a set of fw_jit_tools", tools);
    for (unsigned left = tools & ~jit->tools; left; left &= left - 1) {
        unsigned tool = left & -left;
        TRY(tool == FW_JIT_GDB ? gdb_add_all(jit, error) : perf_add(jit, NULL, tool, error));
        jit->tools |= tool;
    }
    return FW_OK;
}

fw_status fw_jit_enable(fw_jit *jit, unsigned tools, fw_error *error)
{
    jit_lock();
    fw_status status = enable(jit, tools, error);
    jit_unlock();
    return status;
}

static bool init_ranges(fw_jit *jit)
{
    const struct space_layout *layout = &jit->layout;
    return ranges_init(&jit->code, space_part(jit->space, layout->code), jit->space->code_size,
                       CODE_GRANULE, false) &&
           ranges_init(&jit->heap, space_part(jit->space, layout->heap),
                       layout->search_table - layout->heap, HEAP_GRANULE, true);
}

fw_status fw_jit_create(const fw_jit_options *options, fw_jit **jit, fw_error *error)
{
    *jit = NULL;
    if (NATIVE_ARCH->id == FW_ARCH_ARM)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "publishing code is not supported on 32-bit ARM");
    fw_jit_options own;
    TRY(options_copy(options, &own, sizeof own, error));
    TRY(add_tools_of_environment(&own.tools, error));
    if (own.capacity > MAX_CAPACITY)
        return FAIL(error, FW_ERROR_ARGUMENT, "`capacity` is over 1 GB");
    pthread_once(&fork_handlers_once, install_fork_handlers);
    fw_jit *made = has_fork_handlers ? malloc(sizeof *made) : NULL;
    if (!made)
        return FAIL_MEMORY(error);
    *made = (fw_jit){.layout = space_layout_for(own.capacity ?: DEFAULT_CAPACITY),
                     .batch = writer_growing(),
                     .scratch = writer_growing()};
    struct space *space;
    fw_status status = space_take(&made->layout, &space, error);
    made->space = space;
    if (status != FW_OK) {
        free(made);
        return status;
    }
    jit_lock();
    made->next = first;
    first = made;
    status = init_ranges(made)
                 ? enable(made, own.tools, error)
                 : FAIL(error, FW_ERROR_MEMORY, "out of memory for the tables of %zu MB of code",
                        (made->layout.size - made->layout.code) >> 20);
    jit_unlock();
    if (status == FW_OK)
        *jit = made;
    else
        fw_jit_destroy(made);
    return status;
}

void fw_jit_destroy(fw_jit *jit)
{
    if (!jit)
        return;
    jit_lock();
    interpreters_detach_all(jit);
    jit_retire_all(jit);
    search_table_empty(space_part(jit->space, jit->layout.search_table));
    memory_wipe(jit);
    fw_jit **link = &first;
    while (*link != jit)
        link = &(*link)->next;
    *link = jit->next;
    if (!first)
        interpreters_close();
    jit_unlock();

    ranges_deinit(&jit->code);
    ranges_deinit(&jit->heap);
    space_give_back(jit->space);
    batch_free_scratch(jit);
    vector_deinit(&jit->reservations);
    vector_deinit(&jit->gdb_groups);
    free(jit);
}
