/* Tries each call that takes a path on each argument, in the first folder, without the C library's
 * own checks. It prints the calls that succeed. */
#include <stdio.h>

#ifdef __wasi__
#include <wasi/api.h>

enum { FOLDER = 3, FOLLOW = __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW };

#define TRY(name, ...) (__wasi_path_##name(__VA_ARGS__) == 0 && printf("%s %s\n", path, #name))

static void try_all(const char *path)
{
    __wasi_fd_t fd;
    __wasi_filestat_t status;
    __wasi_size_t size;
    uint8_t text[100];
    TRY(open, FOLDER, FOLLOW, path, 0, __WASI_RIGHTS_FD_READ, 0, 0, &fd);
    TRY(open, FOLDER, FOLLOW, path, __WASI_OFLAGS_CREAT | __WASI_OFLAGS_TRUNC,
        __WASI_RIGHTS_FD_WRITE, 0, 0, &fd);
    TRY(open, 0, FOLLOW, path, 0, __WASI_RIGHTS_FD_READ, 0, 0, &fd);
    TRY(filestat_get, FOLDER, FOLLOW, path, &status);
    TRY(filestat_set_times, FOLDER, FOLLOW, path, 1, 1, __WASI_FSTFLAGS_MTIM);
    TRY(readlink, FOLDER, path, text, sizeof text, &size);
    TRY(link, FOLDER, FOLLOW, path, FOLDER, "copy");
    TRY(link, FOLDER, 0, path, FOLDER, "copy");
    TRY(link, FOLDER, 0, "own", FOLDER, path);
    TRY(symlink, "own", FOLDER, path);
    TRY(create_directory, FOLDER, path);
    TRY(rename, FOLDER, path, FOLDER, "moved");
    TRY(rename, FOLDER, "own", FOLDER, path);
    TRY(unlink_file, FOLDER, path);
    TRY(remove_directory, FOLDER, path);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        try_all(argv[i]);
    return 0;
}
#endif
