/* Why a process cannot be inspected, and what to change. */
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "inspect/process.h"
#include "inspect/tracer.h"

static unsigned yama_scope(void)
{
    char digit = '0';
    kernel_read_file("/proc/sys/kernel/yama/ptrace_scope", &digit, 1);
    return (unsigned)(digit - '0');
}

bool process_has_foreign_tracer(const struct process *process)
{
    struct proc_status status;
    struct proc_status again; /* one of ours may end before its name is read */
    return proc_read_status(process->pid, process->pid, &status) && status.tracer != 0 &&
           !tracer_is_ours(status.tracer) && proc_read_status(process->pid, process->pid, &again) &&
           again.tracer == status.tracer;
}

fw_status process_refusal(const struct process *process, uint32_t tid, int number, fw_error *error)
{
    enum { YAMA_FOR_NOBODY = 3 };
    uint32_t pid = process->pid;
    struct proc_status status;
    if (process->subject.is_out_of_memory)
        return FAIL_MEMORY(error);
    if (!proc_read_status(pid, tid, &status) || proc_has_ended(&status) || number == ESRCH)
        return FAIL(error, FW_ERROR_SYSTEM, "process %u has ended, or is a kernel thread", pid);
    if (number != EPERM && number != EACCES)
        return FAIL(error, FW_ERROR_SYSTEM, "process %u: %s", pid, strerror(number));
    if (status.tracer != 0)
        return FAIL(error, FW_ERROR_BUSY,
                    "process %u is being traced by process %u: detach that first", pid,
                    status.tracer);
    if (geteuid() != 0 && status.uid != geteuid())
        return FAIL(error, FW_ERROR_SYSTEM,
                    "no permission to inspect process %u, which belongs to user %u: run this as "
                    "that user, or with sudo",
                    pid, status.uid);
    if (yama_scope() >= YAMA_FOR_NOBODY)
        return FAIL(error, FW_ERROR_SYSTEM,
                    "no permission to inspect process %u: kernel.yama.ptrace_scope is 3, which "
                    "only a restart with a lower one undoes",
                    pid);
    if (geteuid() != 0 && yama_scope() > 0)
        return FAIL(error, FW_ERROR_SYSTEM,
                    "no permission to inspect process %u: run this with sudo, or allow it with "
                    "`sudo sysctl kernel.yama.ptrace_scope=0`",
                    pid);
    return FAIL(error, FW_ERROR_SYSTEM,
                "no permission to inspect process %u: it takes CAP_SYS_PTRACE; run this with sudo, "
                "or start the container with --cap-add=SYS_PTRACE",
                pid);
}
