/* Checks a call's arguments by the table in call.h, so that no function sees a wild address. */
#include "wasm/wasi/call.h"

#include <limits.h>

#include "wasm/runtime/trap.h"
#include "wasm/wasi/wasi.h"

enum { MAX_VECTORS = 256 }; /* with more, a read or write is short */

struct function {
    struct wasm_host host;
    const char *name, *arguments;
    uint64_t right;
    int (*call)(const struct wasi_call *call);
};

struct copies {
    char paths[2][PATH_MAX];
    unsigned path_count;
    struct iovec vectors[MAX_VECTORS];
};

uint16_t wasi_errno_of(int number)
{
    // clang-format off
    static const int numbers[] = {
        0, E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG,
        EBUSY, ECANCELED, ECHILD, ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDESTADDRREQ,
        EDOM, EDQUOT, EEXIST, EFAULT, EFBIG, EHOSTUNREACH, EIDRM, EILSEQ, EINPROGRESS, EINTR,
        EINVAL, EIO, EISCONN, EISDIR, ELOOP, EMFILE, EMLINK, EMSGSIZE, EMULTIHOP, ENAMETOOLONG,
        ENETDOWN, ENETRESET, ENETUNREACH, ENFILE, ENOBUFS, ENODEV, ENOENT, ENOEXEC, ENOLCK, ENOLINK,
        ENOMEM, ENOMSG, ENOPROTOOPT, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR, ENOTEMPTY, ENOTRECOVERABLE,
        ENOTSOCK, ENOTSUP, ENOTTY, ENXIO, EOVERFLOW, EOWNERDEAD, EPERM, EPIPE, EPROTO,
        EPROTONOSUPPORT, EPROTOTYPE, ERANGE, EROFS, ESPIPE, ESRCH, ESTALE, ETIMEDOUT, ETXTBSY,
        EXDEV, ENOTCAPABLE,
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i] == number)
            return (uint16_t)i;
    }
    return wasi_errno_of(EIO);
}

uint8_t *wasi_memory(const struct wasi_call *call, uint64_t address, uint64_t size)
{
    const struct wasm_memory *memory = call->instance->memory;
    return memory->base && address + size <= memory->size ? memory->base + address : NULL;
}

static int take_path(const struct wasi_call *call, union wasi_argument *at, char *copy)
{
    uint64_t size = at[1].number;
    const uint8_t *text = wasi_memory(call, at->number, size);
    if (!text || size >= PATH_MAX)
        return text ? ENAMETOOLONG : EFAULT;
    at->path = memcpy(copy, text, size);
    copy[size] = 0;
    return strlen(copy) == size ? 0 : EINVAL;
}

static int take_vectors(const struct wasi_call *call, union wasi_argument *at, struct iovec *copy)
{
    const uint8_t *given = wasi_memory(call, at->number, at[1].number * 8);
    if (!given)
        return EFAULT;
    size_t count = 0;
    for (size_t i = 0; i < at[1].number && count < MAX_VECTORS; i++, given += 8) {
        uint64_t size = wasi_get(given + 4, 4);
        copy[count] = (struct iovec){wasi_memory(call, wasi_get(given, 4), size), size};
        if (!copy[count].iov_base)
            return EFAULT;
        count += size > 0;
    }
    at->vectors = copy;
    at[1].number = count;
    return 0;
}

static int take(const struct wasi_call *call, char letter, union wasi_argument *at,
                struct copies *copies)
{
    switch (letter) {
    case 'd':
        return (at->file = wasi_file_at(call->wasi, at->number)) ? 0 : EBADF;
    case 'p':
        return take_path(call, at, copies->paths[copies->path_count++]);
    case 'v':
        return take_vectors(call, at, copies->vectors);
    case 'b':
        return (at->memory = wasi_memory(call, at->number, at[1].number)) ? 0 : EFAULT;
    case '2' ... '8':
        return (at->memory = wasi_memory(call, at->number, letter - '0')) ? 0 : EFAULT;
    case 'T':
    case 'S':
        return (at->memory = wasi_memory(call, at->number, letter == 'T' ? 24 : 64)) ? 0 : EFAULT;
    default:
        return 0;
    }
}

void wasi_forbid_changes(fw_wasm *engine, bool *has_tried)
{
    engine->has_tried_to_change_files = has_tried;
}

static const struct wasi_file *first_file(const struct function *function,
                                          const struct wasi_call *call)
{
    return call->at[strcspn(function->arguments, "d")].file;
}

static bool changes_files(const struct function *function, const struct wasi_call *call)
{
    const uint64_t changing = WASI_RIGHT(WRITE) | WASI_RIGHT(ALLOCATE) | WASI_RIGHT(SET_SIZE) |
                              WASI_RIGHT(SET_TIMES) | WASI_RIGHT(PATH_SET_TIMES) |
                              WASI_RIGHT(CREATE_DIRECTORY) | WASI_RIGHT(REMOVE_DIRECTORY) |
                              WASI_RIGHT(LINK_SOURCE) | WASI_RIGHT(RENAME_SOURCE) |
                              WASI_RIGHT(SYMLINK) | WASI_RIGHT(UNLINK);
    if (function->call == wasi_path_open)
        return call->at[4].number & (WASI_CREATES | WASI_TRUNCATES);
    return (function->right & changing) && !first_file(function, call)->is_borrowed;
}

static fw_status dispatch(void *context, fw_wasm_instance *caller, fw_wasm_value *values,
                          fw_error *error)
{
    (void)error;
    const struct function *function = context;
    struct wasi_call call = {caller, .wasi = caller->wasi};
    struct copies copies;
    copies.path_count = 0;
    size_t count = strlen(function->arguments);
    memcpy(call.at, values, count * sizeof *values);
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = take(&call, function->arguments[i], &call.at[i], &copies);
    if (result == 0 && function->right && first_file(function, &call)->dropped & function->right)
        result = ENOTCAPABLE;
    bool *has_tried = caller->engine->has_tried_to_change_files;
    if (has_tried && result == 0 && changes_files(function, &call)) {
        *has_tried = true;
        wasm_exit(caller, EXIT_FAILURE);
    }
    values->bits = wasi_errno_of(result ?: function->call(&call));
    return FW_OK;
}

#define NUMBER(name, ...) NUMBER_OF_##name,
#define ROW(name, arguments, right)                                                                \
    {{dispatch, (void *)&functions[NUMBER_OF_##name], true}, #name, arguments, right, wasi_##name},
enum { WASI_FUNCTIONS(NUMBER) FUNCTION_COUNT };
static const struct function functions[FUNCTION_COUNT] = {WASI_FUNCTIONS(ROW)};

const struct wasm_host *wasi_provide(const struct wasm_link *import, char *signature)
{
    if (!bytes_equal(import->module, bytes_of_string("wasi_snapshot_preview1")))
        return NULL;
    for (const struct function *each = functions; each < functions + FUNCTION_COUNT; each++) {
        if (!bytes_equal(import->name, bytes_of_string(each->name)))
            continue;
        for (const char *letter = each->arguments; *letter; letter++)
            *signature++ = *letter == 'I' ? 'I' : 'i';
        stpcpy(signature, each->call == wasi_proc_exit ? ":" : ":i");
        return &each->host;
    }
    return NULL;
}
