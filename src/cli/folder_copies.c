#include "cli/folder_copies.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "cli/tree_copy.h"

#define LINKS "links"

static bool make_root(struct folder_copies *copies)
{
    char *root;
    if (asprintf(&root, "%s/framewright-XXXXXX", temporary_folder("/var/tmp")) < 0)
        return false;
    copies->root = mkdtemp(root);
    if (!copies->root)
        free(root);
    return copies->root;
}

/* A process of its own, so that the copies also go when the command is interrupted or killed. */
static bool start_remover(struct folder_copies *copies)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        setpgid(0, 0);
        dup2(ends[0], STDIN_FILENO);
        closefrom(STDOUT_FILENO);
        while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR) {
        }
        _exit(tree_remove(AT_FDCWD, copies->root));
    }
    close(ends[0]);
    if (child < 0) {
        close(ends[1]);
        return false;
    }
    copies->remover = child;
    copies->lifeline = ends[1];
    return true;
}

static bool add_original(struct folder_copies *copies, const char *folder)
{
    const char *separator = strstr(folder, "::");
    char *host = strndup(folder, separator ? (size_t)(separator - folder) : strlen(folder));
    char *absolute = host ? realpath(host, NULL) : NULL;
    free(host);
    if (absolute && vector_push(&copies->originals, absolute))
        return true;
    free(absolute);
    return false;
}

/* The rest of `path` after `folder`, or NULL if it does not lie there. */
static const char *path_within(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    bool is_within = strncmp(folder, path, length) == 0 && (!path[length] || path[length] == '/');
    return is_within ? path + length : NULL;
}

/* The index of the outermost original that holds this one. Its copy has that number as its name. */
static size_t outermost_around(const struct folder_copies *copies, size_t index)
{
    char *const *originals = copies->originals.items;
    size_t outermost = index;
    for (size_t i = copies->originals.count; i-- > 0;) {
        if (path_within(originals[i], originals[outermost]))
            outermost = i;
    }
    return outermost;
}

static bool add_folder(struct folder_copies *copies, size_t index, const char *given)
{
    char *const *originals = copies->originals.items;
    const char *separator = strstr(given, "::");
    size_t outermost = outermost_around(copies, index);
    char *folder;
    if (asprintf(&folder, "%s/%zu%s::%s", copies->root, outermost,
                 path_within(originals[outermost], originals[index]),
                 separator ? separator + 2 : given) < 0)
        return false;
    if (vector_push(&copies->folders, folder))
        return true;
    free(folder);
    return false;
}

static bool fail_to_copy(const char *what, int number)
{
    cli_message("the program changes files, so it gets a copy of %s in %s: %s; see TMPDIR", what,
                temporary_folder("/var/tmp"),
                number == ENOSPC ? "that needs over half of the free space" : strerror(number));
    return false;
}

bool folder_copies_init(struct folder_copies *copies, const char *const *folders)
{
    bool is_ready = make_root(copies) && start_remover(copies);
    for (size_t i = 0; is_ready && folders[i]; i++)
        is_ready = add_original(copies, folders[i]);
    for (size_t i = 0; is_ready && folders[i]; i++)
        is_ready = add_folder(copies, i, folders[i]);
    return is_ready || fail_to_copy("its folders", errno);
}

void folder_copies_deinit(struct folder_copies *copies)
{
    if (copies->remover > 0) {
        close(copies->lifeline);
        waitpid(copies->remover, NULL, 0);
    } else if (copies->root) {
        rmdir(copies->root);
    }
    for (size_t i = 0; i < copies->originals.count; i++)
        free(copies->originals.items[i]);
    for (size_t i = 0; i < copies->folders.count; i++)
        free(copies->folders.items[i]);
    vector_deinit(&copies->originals);
    vector_deinit(&copies->folders);
    free(copies->root);
}

/* Empties the root, and returns it open, or -1. */
static int prepare_root(const struct folder_copies *copies, struct tree_copy *copy)
{
    int root = open(copies->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -1;
    struct statvfs space;
    errno = tree_empty(root);
    if (errno != 0 || fstat(root, &copy->left_out) != 0 || fstatvfs(root, &space) != 0 ||
        mkdirat(root, LINKS, S_IRWXU) != 0 ||
        (copy->links = openat(root, LINKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        close(root);
        return -1;
    }
    copy->room = (uint64_t)space.f_bavail * space.f_frsize / 2;
    return root;
}

static bool copy_originals(const struct folder_copies *copies, struct tree_copy *copy, int root)
{
    for (size_t i = 0; i < copies->originals.count; i++) {
        if (outermost_around(copies, i) != i)
            continue;
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        int result = tree_copy(copy, copies->originals.items[i], root, name);
        if (result != 0)
            return fail_to_copy(copies->originals.items[i], result);
    }
    return true;
}

bool folder_copies_renew(struct folder_copies *copies)
{
    struct tree_copy copy = {0};
    int root = prepare_root(copies, &copy);
    if (root < 0)
        return fail_to_copy("its folders", errno);
    bool is_copied = copy_originals(copies, &copy, root);
    tree_empty(copy.links); /* or the guest would count those names too */
    close(copy.links);
    close(root);
    if (copy.special_files > 0 && !copies->has_told_of_special_files)
        cli_message("the program changes files, so it gets copies of its folders, without their "
                    "%" PRIu64 " devices, pipes and sockets",
                    copy.special_files);
    copies->has_told_of_special_files = true;
    return is_copied;
}
