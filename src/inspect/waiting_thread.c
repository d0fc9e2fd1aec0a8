#include "inspect/waiting_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/kernel.h"
#include "inspect/proc_field.h"

/* The line is "running", or a call's number and arguments, or -1; the last two end in sp and pc. */
enum activity thread_read_activity(const struct process *process, int fd,
                                   struct waiting_thread *waiting)
{
    const struct arch *arch = process->subject.arch;
    char line[256];
    ssize_t size = pread(fd, line, sizeof line - 1, 0);
    if (size < 0 && errno == ESRCH)
        return ACTIVITY_GONE;
    line[MAX(size, 0)] = '\0';
    uint64_t numbers[1 + SYSTEM_CALL_ARGUMENTS + 2];
    size_t count = 0;
    for (char *at = line, *end; count < COUNT_OF(numbers); at = end, count++) {
        numbers[count] = strtoull(at, &end, 0);
        if (end == at)
            break;
    }
    if (count < 3)
        return ACTIVITY_RUNNING;
    *waiting = (struct waiting_thread){{NO_SYSTEM_CALL, {0}}, {.pc = numbers[count - 1]}};
    registers_set(&waiting->registers, arch->sp, numbers[count - 2]);
    if (count == COUNT_OF(numbers)) {
        waiting->call.number = numbers[0];
        memcpy(waiting->call.arguments, &numbers[1], sizeof waiting->call.arguments);
        for (unsigned i = 0; arch->system_calls && i < SYSTEM_CALL_ARGUMENTS; i++)
            registers_set(&waiting->registers, arch->system_calls->arguments[i], numbers[1 + i]);
    }
    return waiting->registers.pc != 0 ? ACTIVITY_WAITING : ACTIVITY_ENDED;
}

enum activity thread_activity(const struct process *process, uint32_t tid,
                              struct waiting_thread *waiting)
{
    char path[PROC_PATH_SIZE];
    int fd = open(proc_path(path, process->pid, tid, "syscall"), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ACTIVITY_RUNNING; /* asking it to stop tells what is the matter */
    enum activity activity = thread_read_activity(process, fd, waiting);
    close(fd);
    return activity;
}

uint64_t thread_run_count(const struct process *process, uint32_t tid)
{
    char path[PROC_PATH_SIZE];
    uint8_t line[96];
    struct reader text = reader_of(
        kernel_read_file(proc_path(path, process->pid, tid, "schedstat"), line, sizeof line));
    proc_read_number(&text, 10);
    proc_read_number(&text, 10);
    uint64_t runs = proc_read_number(&text, 10);
    if (runs != 0)
        return runs;
    /* This kernel only counts the times that a thread has left a processor. */
    struct waiting_thread waiting;
    bool waits = thread_activity(process, tid, &waiting) == ACTIVITY_WAITING;
    return 2 * (proc_field(tid, "status", "voluntary_ctxt_switches:\t", 10) +
                proc_field(tid, "status", "nonvoluntary_ctxt_switches:\t", 10)) +
           !waits;
}

static uint64_t robust_list_of(uint32_t tid)
{
    void *head = NULL;
    size_t size;
    KERNEL(SYS_get_robust_list, tid, &head, &size);
    return (uintptr_t)head;
}

/* glibc tells the kernel of a list in each thread's control block, and keeps that list at the same
 * distance from the thread pointer in every process. */
uint64_t thread_find_pointer(const struct process *process, uint32_t tid)
{
    const struct subject *subject = &process->subject;
    uint64_t head = robust_list_of(tid);
    uint64_t pointer = head - (robust_list_of(0) - native_thread_pointer());
    uint64_t self;
    if (head == 0)
        return 0;
    if (!subject->arch->has_self_pointer)
        return pointer;
    return memory_read_number(&subject->memory, pointer, subject->arch->address_size, &self) &&
                   self == pointer
               ? pointer
               : 0;
}
