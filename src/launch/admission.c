#include "launch/admission.h"

#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Returns false if the new program will not be able to open the channel. */
static bool choose_address(struct supervisor *supervisor, struct peer peer, uint64_t flags,
                           struct admission *admission)
{
    const char *path = supervisor->shared.first_path;
    if (!(flags & EXEC_OPENS_CHANNEL)) {
        path = shared_memory_link(&supervisor->shared);
        int fd = path ? peer_open(peer, path) : -1;
        struct statvfs mount;
        bool is_writable = fd >= 0 && fstatvfs(fd, &mount) == 0 && !(mount.f_flag & ST_RDONLY);
        if (fd >= 0)
            close(fd);
        if (!is_writable)
            return false;
    }
    const char locked[] = {ADDRESS_OF_LOCKED_PROGRAM, '\0'};
    snprintf(admission->address, sizeof admission->address, "%s%s",
             admission->executable.is_locked ? locked : "", path);
    return true;
}

/* NULL if nothing keeps the agent out. */
static const char *find_obstacle(struct supervisor *supervisor, struct peer peer, uint64_t flags,
                                 struct admission *admission)
{
    if (admission->executable.obstacle)
        return admission->executable.obstacle;
    if (admission->executable.is_go && supervisor->role->trace)
        return " is a Go program, whose runtime ends it without libc";
    if (flags & EXEC_MIXES_IDS)
        return " is started with a real and an effective user or group that differ";
    if (flags & EXEC_IN_LANDLOCK)
        return " is started under Landlock, which may deny it the agent's file";
    if (!(flags & EXEC_READS_AGENT))
        return " cannot read the agent's file, as its user or in its root";
    if (!choose_address(supervisor, peer, flags, admission))
        return " can reach this command through neither /proc nor a writable /dev/shm";
    return NULL;
}

void admission_judge(struct supervisor *supervisor, struct peer peer, const char *path,
                     uint64_t inode, uint64_t flags, struct admission *admission)
{
    const struct executable *executable = &admission->executable;
    executable_examine(peer, path, inode, &admission->executable);
    admission->verdict = EXEC_UNWATCHED;
    admission->address[0] = admission->reason[0] = '\0';
    if (executable->kind == EXECUTABLE_FAILS)
        return;
    const char *obstacle = find_obstacle(supervisor, peer, flags, admission);
    if (obstacle)
        snprintf(admission->reason, sizeof admission->reason, "%s", obstacle);
    else if (supervisor->forbidden)
        snprintf(admission->reason, sizeof admission->reason,
                 " inherits a seccomp filter that forbids %s", supervisor->forbidden->name);

    bool may_trace = supervisor->role->trace && !(flags & (EXEC_OF_SHELL | EXEC_MIXES_IDS)) &&
                     executable->kind != EXECUTABLE_IS_PRIVILEGED &&
                     executable->kind != EXECUTABLE_IS_OPAQUE;
    if (!admission->reason[0])
        admission->verdict = EXEC_ENTERED;
    else if (may_trace && executable_minds_tracer(executable))
        strncat(admission->reason, " and may use ptrace or look for a tracer",
                sizeof admission->reason - strlen(admission->reason) - 1);
    else if (may_trace)
        admission->verdict = EXEC_TRACED;
}

void admission_carry_out(struct supervisor *supervisor, uint32_t tid, struct admission *admission)
{
    const char *path = admission->executable.path;
    const char *failure = admission->verdict == EXEC_TRACED
                              ? supervisor->role->trace(supervisor->context, tid)
                              : NULL;
    if (failure)
        admission->verdict = EXEC_UNWATCHED;
    supervisor->has_offered_agent |= admission->verdict == EXEC_ENTERED;

    if (admission->verdict == EXEC_TRACED)
        supervisor_note(supervisor,
                        "%s%s, so it and its children are watched from outside, by ptrace: no "
                        "debugger can attach to them, and each of their signals takes longer",
                        path, admission->reason);
    else if (admission->reason[0])
        supervisor_note(supervisor, "%s%s, so it %s%s%s", path, admission->reason,
                        supervisor->role->unwatched, failure ? "; tracing it failed: " : "",
                        failure ? failure : "");
    else if (admission->verdict == EXEC_ENTERED && admission->executable.is_go)
        supervisor_note(
            supervisor,
            "%s is a Go program: a program that it starts %s, since Go does not call libc "
            "for that",
            path, supervisor->role->unwatched);
    else if (admission->executable.is_emulator)
        supervisor_note(supervisor,
                        "%s is an emulator: the frames of its guest appear only if the guest "
                        "preloads an agent that is built for it",
                        path);
}
