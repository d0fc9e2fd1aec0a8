#include "inspect/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/error.h"
#include "base/file.h"
#include "base/kernel.h"

static int open_own(const struct process *process, const char *name, int flags)
{
    char path[PROC_PATH_SIZE];
    return open(proc_path(path, process->member, 0, name), flags | O_CLOEXEC);
}

static size_t read_own(const struct process *process, const char *name, void *buffer, size_t size)
{
    char path[PROC_PATH_SIZE];
    return kernel_read_file(proc_path(path, process->member, 0, name), buffer, size).size;
}

bool process_list_threads(struct process *process)
{
    char path[PROC_PATH_SIZE];
    struct proc_file folder;
    process->tids.count = 0;
    proc_open(&folder, proc_path(path, process->pid, 0, "task"));
    for (uint32_t tid; (tid = proc_next_thread(&folder));)
        process->subject.is_out_of_memory |= !vector_push(&process->tids, tid);
    proc_close(&folder);
    return process->tids.count > 0;
}

static bool is_alive(const struct process *process, uint32_t tid)
{
    struct proc_status status;
    return proc_read_status(process->pid, tid, &status) && !proc_has_ended(&status);
}

bool process_is_alive(struct process *process)
{
    if (is_alive(process, process->member))
        return true;
    process_list_threads(process);
    for (size_t i = 0; i < process->tids.count; i++) {
        if (is_alive(process, process->member = process->tids.items[i]))
            return true;
    }
    return false;
}

static bool is_program(const struct process *process, const struct mapping *first)
{
    char path[PROC_PATH_SIZE];
    struct stat status;
    return stat(proc_path(path, process->member, 0, "exe"), &status) == 0 &&
           status.st_ino == first->inode;
}

/* The first takes privileges. What has replaced a deleted file is left to the search by build ID.
 */
static bool find_file(void *context, const struct mapping *first, unsigned index,
                      char way[PATH_MAX])
{
    const struct process *process = context;
    way[0] = '\0';
    if (index == 0)
        snprintf(way, PATH_MAX, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, process->member,
                 first->start, first->end);
    else if (index == 1 && is_program(process, first))
        proc_path(way, process->member, 0, "exe");
    else if (index == 2 && !first->is_deleted)
        snprintf(way, PATH_MAX, "/proc/%u/root%s", process->member, first->path);
    else if (index == 3 && !first->is_deleted) /* under chroot, paths are as we see them */
        snprintf(way, PATH_MAX, "%s", first->path);
    return index <= 3;
}

static void read_mappings(struct process *process)
{
    char path[PROC_PATH_SIZE];
    struct proc_file file;
    process->subject.mappings.count = 0;
    proc_open(&file, proc_path(path, process->member, 0, "maps"));
    for (struct proc_mapping line; proc_next_mapping(&file, &line);) {
        struct mapping mapping = {line.start, line.end, line.offset, .inode = line.inode};
        if (line.access.size >= sizeof mapping.access)
            memcpy(mapping.access, line.access.data, sizeof mapping.access - 1);
        subject_add_mapping(&process->subject, mapping, line.path);
    }
    proc_close(&file);
}

static void read_identity(struct process *process)
{
    proc_read_status(process->pid, process->pid, &process->status);
    process->command_size = read_own(process, "cmdline", process->command, sizeof process->command);
}

static bool runs_native_code(const struct process *process)
{
    Elf32_Ehdr header;
    return read_own(process, "exe", &header, sizeof header) < sizeof header ||
           header.e_machine == NATIVE_ARCH->elf_machine;
}

/* Memory that is gone reads as an end of file, where a bad address is an error. */
bool process_has_executed(const struct process *process)
{
    uint8_t byte;
    return pread(process->cache->fd, &byte, 1, 0) == 0;
}

static bool follow_exec(struct process *process)
{
    if (!process_has_executed(process))
        return true;
    int fd = open_own(process, "mem", O_RDONLY);
    if (fd < 0)
        return false;
    close(process->cache->fd);
    process->cache->fd = fd;
    process->execs++;
    read_identity(process);
    while (process->subject.modules.count > 0)
        subject_remove_module(&process->subject, &process->subject.modules.items[0]);
    remote_registry_forget(target_registry(process->subject.target));
    return runs_native_code(process);
}

bool process_refresh(struct process *process)
{
    if (!process_is_alive(process) || !follow_exec(process))
        return false;
    page_cache_forget(process->cache);
    read_mappings(process);
    subject_find_modules(&process->subject);
    return true;
}

static bool is_same_file(const struct process *process, const char *name)
{
    char its[PROC_PATH_SIZE];
    char ours[PROC_PATH_SIZE];
    return paths_are_one_file(proc_path(its, process->member, 0, name),
                              proc_path(ours, 0, 0, name));
}

/* A container's root serves as a tree that mirrors its modules' paths. */
static bool list_debug_dirs(struct process *process, const char *const *given)
{
    bool has_memory = true;
    for (; given && *given; given++)
        has_memory &= vector_push(&process->debug_dirs, *given);
    if (!is_same_file(process, "root") || !is_same_file(process, "ns/mnt"))
        process->root = MAX(open_own(process, "root", O_PATH), 0);
    for (unsigned i = 0; process->root > 0 && i < 2; i++) {
        char folder[PROC_PATH_SIZE];
        snprintf(folder, sizeof folder, "/proc/self/fd/%d%s", process->root,
                 i == 0 ? "/usr/lib/debug" : "");
        has_memory &= vector_push(
            &process->debug_dirs,
            (const char *)subject_keep(&process->subject, bytes_of_string(folder)).data);
    }
    return has_memory && vector_push(&process->debug_dirs, NULL);
}

/* Each module and each sampled thread keeps files open. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

fw_status process_open(struct process *process, uint32_t pid, const char *const *debug_dirs,
                       fw_error *error)
{
    *process = (struct process){0};
    if (!proc_read_status(pid, 0, &process->status))
        return FAIL(error, FW_ERROR_ARGUMENT, "there is no process %u", pid);
    process->pid = process->member = process->status.pid;
    if (process->pid == (uint32_t)getpid())
        return FAIL(error, FW_ERROR_ARGUMENT, "process %u is this command itself", pid);
    int fd = process_is_alive(process) ? open_own(process, "mem", O_RDONLY) : -1;
    if (fd < 0)
        return process_refusal(process, process->member, errno, error);
    if (!(process->cache = page_cache_create(fd)) || !list_debug_dirs(process, debug_dirs))
        return FAIL_MEMORY(error);
    if (!runs_native_code(process))
        return FAIL(error, FW_ERROR_UNSUPPORTED, "process %u is not one for %s", pid,
                    NATIVE_ARCH->name);
    raise_file_limit();
    read_identity(process);
    struct subject *subject = &process->subject;
    TRY(subject_init(subject, NATIVE_ARCH, (struct memory){page_cache_read, process->cache}, 0,
                     error));
    target_registry(subject->target)->changing =
        (struct memory){page_cache_read_past, process->cache};
    subject->files = (struct subject_files){find_file, process, process->debug_dirs.items, true};
    return process_refresh(process) && subject->mappings.count > 0
               ? FW_OK
               : process_refusal(process, process->member, ESRCH, error);
}

void process_close(struct process *process)
{
    subject_deinit(&process->subject);
    page_cache_destroy(process->cache);
    vector_deinit(&process->tids);
    vector_deinit(&process->debug_dirs);
    if (process->root > 0)
        close(process->root);
}
