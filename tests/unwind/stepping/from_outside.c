/* Steps a program with ptrace, from the dynamic linker's first instruction and in every thread, and
 * checks a walk of it as a target at each step. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shadow.h"

enum { MAX_THREADS = 8 };

static struct thread {
    pid_t id;
    bool enters_handler;
    struct shadow shadow;
} threads[MAX_THREADS];

static pid_t process;
static int memory;
static fw_target *target;

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    return pread(memory, buffer, size, (off_t)address) == (ssize_t)size;
}

static void add_modules(void)
{
    char line[4200];
    snprintf(line, sizeof line, "/proc/%d/maps", process);
    FILE *maps = fopen(line, "r");
    while (maps && fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        uint64_t start = strtoull(line, NULL, 16);
        const char *path = strchr(line, '/');
        char magic[4];
        fw_error error;
        if ((path || strstr(line, "[vdso]")) && strstr(line, "p 00000000 ") &&
            read_memory(NULL, start, magic, 4) && memcmp(magic, "\177ELF", 4) == 0 &&
            fw_target_add_module(target, path, start, &error) != FW_OK)
            errx(1, "%s", error.message);
    }
    if (!maps || fclose(maps) != 0)
        err(1, "maps");
}

static struct thread *thread_with(pid_t id)
{
    struct thread *thread = threads;
    while (thread->id != 0 && thread->id != id) {
        if (++thread == threads + MAX_THREADS)
            errx(1, "too many threads");
    }
    thread->id = id;
    return thread;
}

static void check(struct thread *thread)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread->id, 0, &r) != 0)
        err(1, "ptrace");
    if (r.orig_rax == SYS_mmap)
        add_modules();
    fw_registers now = {r.rip,
                        0xffff,
                        {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                         r.r11, r.r12, r.r13, r.r14, r.r15}};
    uint64_t top = 0;
    read_memory(NULL, r.rsp, &top, sizeof top);
    (thread->enters_handler ? shadow_enter_handler : shadow_advance)(&thread->shadow, &now, top);
    thread->enters_handler = false;
    fw_cursor cursor;
    fw_cursor_init_target(&cursor, target, &now, 0);
    shadow_compare(&thread->shadow, cursor);
}

/* Returns the signal to deliver. */
static int handle_stop(pid_t id, int status)
{
    int event = status >> 16;
    int number = WSTOPSIG(status);
    if (event == PTRACE_EVENT_EXIT && id == process)
        shadow_report(process);
    if (event != 0 || number == SIGCHLD)
        return 0;
    if (number != SIGTRAP && number != SIGSTOP) {
        thread_with(id)->enters_handler = true;
        return number;
    }
    check(thread_with(id));
    return 0;
}

static void start(char **command)
{
    process = fork();
    if (process == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(command[0], command);
        err(1, "%s", command[0]);
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", process);
    fw_target_options options = {.size = sizeof options, .read = read_memory};
    if (waitpid(process, NULL, 0) != process ||
        ptrace(PTRACE_SETOPTIONS, process, 0,
               PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT) != 0 ||
        (memory = open(path, O_RDONLY)) < 0 || fw_target_create(&options, &target, NULL) != FW_OK)
        err(1, "cannot trace %s", command[0]);
    add_modules();
}

int main(int count, char **arguments)
{
    (void)count;
    start(arguments + 1);
    check(thread_with(process));
    ptrace(PTRACE_SINGLESTEP, process, 0, 0);
    int status;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            ptrace(PTRACE_SINGLESTEP, id, 0, (long)handle_stop(id, status));
        else if (id == process)
            break;
    }
    fw_target_destroy(target);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
