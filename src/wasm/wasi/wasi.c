/* An instance's arguments, environment and table of files. */
#include "wasm/wasi/wasi.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "wasm/wasi/call.h"

struct wasi_file *wasi_file_at(const struct wasi *wasi, uint64_t number)
{
    return number < wasi->files.count && wasi->files.items[number].fd >= 0
               ? &wasi->files.items[number]
               : NULL;
}

int wasi_add_file(struct wasi *wasi, struct wasi_file file, uint8_t *number)
{
    size_t unused = 0;
    while (wasi_file_at(wasi, unused))
        unused++;
    if (unused == wasi->files.count && !vector_push(&wasi->files, file)) {
        close(file.fd);
        return ENOMEM;
    }
    wasi->files.items[unused] = file;
    wasi_put(number, unused, 4);
    return 0;
}

static bool keep_strings(struct wasi *wasi, const char *const *given, struct wasi_strings *strings)
{
    for (; given && given[strings->count]; strings->count++)
        strings->text.size += strlen(given[strings->count]) + 1;
    char *text = arena_allocate(&wasi->arena, strings->text.size);
    strings->text.data = (uint8_t *)text;
    for (; text && given && *given; given++)
        text = stpcpy(text, *given) + 1;
    return text;
}

static fw_status add_folder(struct wasi *wasi, const char *given, fw_error *error)
{
    char *host = arena_copy(&wasi->arena, bytes_of_string(given));
    if (!host || !vector_reserve(&wasi->files, wasi->files.count + 1))
        return FAIL_MEMORY(error);
    char *separator = strstr(host, "::");
    if (separator)
        *separator = 0;
    struct wasi_file folder = {.given_as = separator ? separator + 2 : host};
    if (!*host || !*folder.given_as)
        return FAIL(error, FW_ERROR_ARGUMENT, "'%s' is not a folder's HOST or HOST::GUEST", given);
    folder.fd = open(host, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder.fd < 0)
        return FAIL_ERRNO(error, "%s", host);
    wasi->files.items[wasi->files.count++] = folder;
    return FW_OK;
}

static fw_status prepare(struct wasi *wasi, const fw_wasi_options *given, fw_error *error)
{
    fw_wasi_options options;
    TRY(options_copy(given, &options, sizeof options, error));
    bool has_memory = keep_strings(wasi, options.arguments, &wasi->arguments) &&
                      keep_strings(wasi, options.environment, &wasi->environment);
    /* The host and its parent go on using these. */
    uint64_t dropped = WASI_RIGHT(SET_FLAGS) | WASI_RIGHT(SET_SIZE) | WASI_RIGHT(SET_TIMES) |
                       WASI_RIGHT(ALLOCATE) | WASI_RIGHT(SHUTDOWN);
    for (int fd = STDIN_FILENO; has_memory && fd <= STDERR_FILENO; fd++)
        has_memory =
            vector_push(&wasi->files, (struct wasi_file){fcntl(fd, F_GETFD) < 0 ? -1 : fd,
                                                         .is_borrowed = true, .dropped = dropped});
    if (!has_memory)
        return FAIL_MEMORY(error);
    for (const char *const *folder = options.folders; folder && *folder; folder++)
        TRY(add_folder(wasi, *folder, error));
    return FW_OK;
}

fw_status wasi_create(const fw_wasi_options *options, struct wasi **wasi, fw_error *error)
{
    *wasi = calloc(1, sizeof **wasi);
    fw_status status = *wasi ? prepare(*wasi, options, error) : FAIL_MEMORY(error);
    if (status != FW_OK) {
        wasi_destroy(*wasi);
        *wasi = NULL;
    }
    return status;
}

void wasi_destroy(struct wasi *wasi)
{
    if (!wasi)
        return;
    for (size_t i = 0; i < wasi->files.count; i++) {
        if (wasi->files.items[i].fd >= 0 && !wasi->files.items[i].is_borrowed)
            close(wasi->files.items[i].fd);
    }
    vector_deinit(&wasi->files);
    arena_deinit(&wasi->arena);
    free(wasi);
}
