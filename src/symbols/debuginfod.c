#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/writer.h"
#include "object/elf.h"
#include "symbols/warn.h"

enum { DEFAULT_TIMEOUT_SECONDS = 10, PAUSE_MINUTES = 10 };

#define NOTICEABLE_WAIT ((uint64_t)NS_PER_SECOND / 2)
#define SLOW_REFUSAL ((uint64_t)NS_PER_SECOND)

static const struct {
    const char *function, *cached_name;
} kinds[] = {[DEBUGINFOD_EXECUTABLE] = {"debuginfod_find_executable", "executable"},
             [DEBUGINFOD_DEBUGINFO] = {"debuginfod_find_debuginfo", "debuginfo"}};

static void (*listener)(const char *message);
static _Atomic uint64_t paused_until;
static _Atomic uint64_t unannounced_wait; /* of the requests since the last message */

struct request {
    const fw_symbols_options *options;
    const char *owner;
    const char *(*get_url)(void *client); /* gives NULL until a server has begun to send the file */
    long timeout_seconds;
    uint64_t start, last_progress;
    long received;
    bool is_announced, has_timed_out;
};

/* The client calls back on the thread that has made the request. */
static _Thread_local struct request *current;

void debuginfod_set_listener(void (*tell)(const char *message))
{
    listener = tell;
}

/* No message has the URLs, which may hold a password. */
static PRINTF_LIKE(2, 3) void say(const struct request *request, const char *format, ...)
{
    char message[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (listener)
        listener(message);
    else
        symbols_warn(request->options, "%s", message);
}

static void give_up(const struct request *request, const char *cause)
{
    paused_until = clock_now(CLOCK_MONOTONIC) + (uint64_t)PAUSE_MINUTES * 60 * NS_PER_SECOND;
    say(request, "debuginfod (DEBUGINFOD_URLS) is not asked again for %d minutes: for %s, %s",
        PAUSE_MINUTES, request->owner, cause);
}

/* The client calls it about once a second, or more often. A result of 1 cancels the request. */
static int watch_progress(void *client, long received, long size)
{
    (void)size;
    struct request *request = current;
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    if (!request->is_announced && unannounced_wait + (now - request->start) >= NOTICEABLE_WAIT) {
        request->is_announced = true;
        say(request, "waiting for debuginfod (DEBUGINFOD_URLS) to send the files of %s",
            request->owner);
        current = request; /* `warn` may have made a request of its own */
    }
    if (request->get_url(client) && received != request->received) {
        request->received = received;
        request->last_progress = now;
    }
    request->has_timed_out |=
        request->timeout_seconds > 0 &&
        (now - request->last_progress) / NS_PER_SECOND >= (uint64_t)request->timeout_seconds;
    return request->has_timed_out;
}

static void judge_result(const struct request *request, int result)
{
    uint64_t duration = clock_now(CLOCK_MONOTONIC) - request->start;
    unannounced_wait = request->is_announced ? 0 : unannounced_wait + duration;
    if (result >= 0)
        return;
    char cause[128];
    if (request->has_timed_out)
        snprintf(cause, sizeof cause, "nothing came for %ld s (see DEBUGINFOD_TIMEOUT)",
                 request->timeout_seconds);
    else if (result != -ENOENT)
        snprintf(cause, sizeof cause, "the request failed: %s", strerror(-result));
    else if (duration >= SLOW_REFUSAL)
        snprintf(cause, sizeof cause, "it took %.1f s and gave no file",
                 (double)duration / (double)NS_PER_SECOND);
    else
        return;
    give_up(request, cause);
}

/* Returns the file's descriptor, or a negated errno value. */
static int call_client(void *library, struct request *request, const char *function,
                       struct bytes id, char **path)
{
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*set_progress)(void *, __typeof__(watch_progress) *) =
        dlsym(library, "debuginfod_set_progressfn");
    int (*find)(void *, const uint8_t *, int, char **) = dlsym(library, function);
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    request->get_url = dlsym(library, "debuginfod_get_url");
    if (!begin || !set_progress || !find || !end || !request->get_url)
        return -ENOSYS;
    void *client = begin();
    if (!client)
        return -ENOMEM;
    set_progress(client, watch_progress);
    current = request;
    request->start = request->last_progress = clock_now(CLOCK_MONOTONIC);
    int result = find(client, id.data, (int)id.size, path);
    current = NULL;
    end(client);
    return result;
}

/* The client brings an HTTP and a TLS library with it, so it is loaded only for those who ask. */
static bool ask_servers(struct request *request, enum debuginfod_kind kind, struct bytes id,
                        char path[PATH_MAX])
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        give_up(request, dlerror());
        return false;
    }
    const char *timeout = getenv("DEBUGINFOD_TIMEOUT");
    request->timeout_seconds = timeout ? strtol(timeout, NULL, 10) : DEFAULT_TIMEOUT_SECONDS;
    char *found = NULL;
    int fd = call_client(library, request, kinds[kind].function, id, &found);
    dlclose(library);
    judge_result(request, fd);
    if (fd < 0)
        return false;
    close(fd);
    snprintf(path, PATH_MAX, "%s", found);
    free(found);
    return true;
}

/* The client notes a file that the servers lack as an empty one. */
static bool is_cached_in(const char *folder, const char *subfolder, enum debuginfod_kind kind,
                         struct bytes id, char path[PATH_MAX])
{
    if (!folder)
        return false;
    struct writer out = writer_of(path, PATH_MAX);
    write_text(&out, folder);
    write_text(&out, subfolder);
    write_hex_bytes(&out, id);
    write_u8(&out, '/');
    write_string(&out, kinds[kind].cached_name);
    struct stat status;
    return !out.failed && stat(path, &status) == 0 && status.st_size > 0;
}

/* The client has no call that leaves the network alone. These are the places in its manual. */
static bool find_in_cache(enum debuginfod_kind kind, struct bytes id, char path[PATH_MAX])
{
    const char *chosen = getenv("DEBUGINFOD_CACHE_PATH");
    if (chosen)
        return is_cached_in(chosen, "/", kind, id, path);
    return is_cached_in(getenv("HOME"), "/.debuginfod_client_cache/", kind, id, path) ||
           is_cached_in(getenv("XDG_CACHE_HOME"), "/debuginfod_client/", kind, id, path) ||
           is_cached_in(getenv("HOME"), "/.cache/debuginfod_client/", kind, id, path);
}

bool debuginfod_fetch(const fw_symbols_options *options, enum debuginfod_kind kind, struct bytes id,
                      const char *owner, char path[PATH_MAX])
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (id.size == 0 || id.size > MAX_BUILD_ID_SIZE || !urls || !*urls)
        return false;
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    if (now < paused_until)
        return find_in_cache(kind, id, path);
    struct request request = {.options = options, .owner = owner, .start = now};
    return ask_servers(&request, kind, id, path);
}
