/* Arguments, environment, randomness and the end of the program. */
#include <sched.h>
#include <sys/random.h>

#include "wasm/runtime/trap.h"
#include "wasm/wasi/call.h"

static int get_sizes(const struct wasi_call *call, const struct wasi_strings *strings)
{
    wasi_put(call->at[0].memory, strings->count, 4);
    wasi_put(call->at[1].memory, strings->text.size, 4);
    return 0;
}

static int get_strings(const struct wasi_call *call, const struct wasi_strings *strings)
{
    uint8_t *pointers = wasi_memory(call, call->at[0].number, strings->count * 4ULL);
    uint8_t *text = wasi_memory(call, call->at[1].number, strings->text.size);
    if (!pointers || !text)
        return EFAULT;
    memcpy(text, strings->text.data, strings->text.size);
    for (size_t offset = 0; offset < strings->text.size; pointers += 4) {
        wasi_put(pointers, call->at[1].number + offset, 4);
        offset += strlen((const char *)strings->text.data + offset) + 1;
    }
    return 0;
}

int wasi_args_get(const struct wasi_call *call)
{
    return get_strings(call, &call->wasi->arguments);
}

int wasi_args_sizes_get(const struct wasi_call *call)
{
    return get_sizes(call, &call->wasi->arguments);
}

int wasi_environ_get(const struct wasi_call *call)
{
    return get_strings(call, &call->wasi->environment);
}

int wasi_environ_sizes_get(const struct wasi_call *call)
{
    return get_sizes(call, &call->wasi->environment);
}

int wasi_random_get(const struct wasi_call *call)
{
    for (size_t done = 0; done < call->at[1].number;) {
        ssize_t size = getrandom(call->at[0].memory + done, call->at[1].number - done, 0);
        if (size < 0 && errno != EINTR)
            return errno;
        done += (size_t)MAX(size, 0);
    }
    return 0;
}

int wasi_proc_exit(const struct wasi_call *call)
{
    wasm_exit(call->instance, (uint32_t)call->at[0].number);
}

/* A guest may not signal its host. */
int wasi_proc_raise(const struct wasi_call *call)
{
    (void)call;
    return ENOSYS;
}

int wasi_sched_yield(const struct wasi_call *call)
{
    (void)call;
    return wasi_outcome(sched_yield());
}
