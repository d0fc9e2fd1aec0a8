#include "launch/supervisor.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "capture/handover.h"
#include "launch/admission.h"
#include "launch/preflight.h"
#include "launch/seccomp_filter.h"

enum { MAX_NOTES = 1000 };

void supervisor_note(struct supervisor *supervisor, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t count = supervisor->notes.keys.count;
    if (count == MAX_NOTES)
        snprintf(text, sizeof text, "there are more than %d notes; the rest are left out",
                 MAX_NOTES);
    if (count <= MAX_NOTES && interner_add(&supervisor->notes, bytes_of_string(text)) >= count)
        supervisor->role->note(supervisor->context, text);
}

const char *request_text(const struct request_record *request, char text[PATH_MAX])
{
    size_t size = MIN(request->text.size, PATH_MAX - 1);
    if (size > 0)
        memcpy(text, request->text.data, size);
    text[size] = '\0';
    return text;
}

fw_status supervisor_init(struct supervisor *supervisor, const struct supervisor_role *role,
                          void *context, struct kept_files *files, fw_error *error)
{
    supervisor->role = role;
    supervisor->context = context;
    supervisor->files = files;
    TRY(shared_memory_init(&supervisor->shared, error));
    supervisor->reader.ring = &supervisor->shared.channel.ring;
    peers_init(&supervisor->peers, supervisor->shared.inode);
    supervisor->forbidden = seccomp_find_fatal(role->agent_calls);
    return preflight_agent(supervisor->agent, error);
}

void supervisor_deinit(struct supervisor *supervisor)
{
    shared_memory_deinit(&supervisor->shared);
    peers_deinit(&supervisor->peers);
    interner_deinit(&supervisor->notes);
}

/* The command has been made by now, and so inherits neither change. A short slice lets this process
 * run as soon as an agent wakes it, even if every processor is busy. */
static void prepare_to_serve(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } schedule = {0};
    if (seccomp_filter_count() == 0 &&
        KERNEL(SYS_sched_getattr, 0, &schedule, sizeof schedule, 0) == 0 &&
        schedule.policy == SCHED_OTHER) {
        schedule.slice = NS_PER_MS / 10;
        KERNEL(SYS_sched_setattr, 0, &schedule, 0);
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static fw_status create_child(struct supervisor *supervisor, const char *path, char *const *command,
                              const struct admission *admission, fw_error *error)
{
    struct handover handover = {supervisor->agent, admission->executable.sanitizer,
                                admission->address};
    void *buffer = malloc(handover_size(environ, &handover));
    if (!buffer)
        return FAIL_MEMORY(error);
    char **environment = admission->verdict == EXEC_ENTERED && handover_is_welcome(environ)
                             ? handover_add(environ, &handover, buffer)
                             : environ;
    fw_status status = child_create(&supervisor->child, path, command, environment,
                                    &supervisor->shared.channel.memory->ring.bell, error);
    free(buffer);
    supervisor->child.on_stop = supervisor->role->on_stop;
    supervisor->child.context = supervisor->context;
    return status;
}

/* Running it would only waste the user's time. */
static bool is_refused(const struct supervisor *supervisor, const struct executable *executable)
{
    return executable->kind == EXECUTABLE_IS_PRIVILEGED ||
           (executable->kind == EXECUTABLE_IS_STATIC && !supervisor->role->trace);
}

fw_status supervisor_start(struct supervisor *supervisor, char *const *command, const char *advice,
                           fw_error *error)
{
    char path[PATH_MAX];
    struct admission admission;
    TRY(preflight_command(command[0], path, error));
    bool mixes_ids = getuid() != geteuid() || getgid() != getegid();
    admission_judge(supervisor, (struct peer){0}, path, 0,
                    EXEC_READS_AGENT | EXEC_OPENS_CHANNEL | (mixes_ids ? EXEC_MIXES_IDS : 0),
                    &admission);
    const struct executable *executable = &admission.executable;
    fw_status status = is_refused(supervisor, executable)
                           ? FAIL(error, FW_ERROR_UNSUPPORTED, "%s%s, so %s", executable->path,
                                  executable->obstacle, advice)
                           : create_child(supervisor, path, command, &admission, error);
    if (status == FW_OK)
        admission_carry_out(supervisor, (uint32_t)supervisor->child.pid, &admission);
    kept_files_offer(supervisor->files, executable->fd);
    if (status == FW_OK) {
        prepare_to_serve();
        status = child_release(&supervisor->child, path, error);
    }
    if (status != FW_OK && supervisor->child.pid != 0)
        child_deinit(&supervisor->child);
    return status;
}

static void answer_exec(struct supervisor *supervisor, const struct request_record *request,
                        struct peer peer)
{
    char path[PATH_MAX];
    struct admission admission;
    admission_judge(supervisor, peer, request_text(request, path), request->value, request->detail,
                    &admission);
    admission_carry_out(supervisor, peer.tid, &admission);
    char text[sizeof admission.address + sizeof admission.executable.sanitizer];
    struct writer out = writer_of(text, sizeof text);
    write_string(&out, admission.address);
    write_string(&out, admission.executable.sanitizer);
    channel_reply(&supervisor->shared.channel, request->ticket, admission.verdict, 0,
                  writer_bytes(&out));
    if (strncmp(admission.executable.path, "/usr/", strlen("/usr/")) != 0)
        kept_files_offer(supervisor->files, admission.executable.fd);
    else if (admission.executable.fd >= 0)
        close(admission.executable.fd);
}

static void answer_filter(struct supervisor *supervisor, const struct request_record *request,
                          struct peer peer)
{
    const struct needed_call *fatal =
        seccomp_filter_find_fatal(request->data, supervisor->role->agent_calls);
    bool may_stay = request->data.size > 0 && !fatal;
    if (!may_stay) {
        struct proc_status status = {.name = "a program"};
        if (peer.pid != 0)
            proc_read_status(peer.pid, 0, &status);
        supervisor_note(
            supervisor, "%s %s%s, so from then on it %s, as do the programs that it starts",
            status.name,
            fatal ? "installs a seccomp filter that forbids " : "enters strict seccomp mode",
            fatal ? fatal->name : "", supervisor->role->unwatched);
        if (supervisor->role->leave)
            supervisor->role->leave(supervisor->context, peer);
    }
    supervisor_reply(supervisor, request, may_stay, "");
}

static void answer_mapping(const struct supervisor *supervisor,
                           const struct request_record *request, struct peer peer)
{
    struct proc_file maps;
    struct proc_mapping mapping = {0};
    /* The vsyscall page lies in the kernel's half, and cannot be locked. */
    if (!peer_find_mapping(peer, request->value, &maps, &mapping) || mapping.start > INT64_MAX)
        mapping = (struct proc_mapping){.start = maps.fd < 0 ? UINT64_MAX : 0};
    proc_close(&maps);
    channel_reply(&supervisor->shared.channel, request->ticket, (int64_t)mapping.start, mapping.end,
                  (struct bytes){0});
}

static void answer_load(struct supervisor *supervisor, const struct request_record *request,
                        struct peer peer)
{
    char path[PATH_MAX];
    int fd = peer_open(peer, request_text(request, path));
    supervisor_reply(supervisor, request, 0, "");
    kept_files_offer(supervisor->files, fd);
}

static void take_request(struct supervisor *supervisor, const struct request_record *request)
{
    struct peers *peers = &supervisor->peers;
    switch (request->kind) {
    case REQUEST_EXEC:
        answer_exec(supervisor, request, peers_identify(peers, request));
        break;
    case REQUEST_FILTER:
        answer_filter(supervisor, request, peers_identify(peers, request));
        break;
    case REQUEST_MAPPING:
        answer_mapping(supervisor, request, peers_identify(peers, request));
        break;
    case REQUEST_LOAD:
        answer_load(supervisor, request, peers_identify(peers, request));
        break;
    default:
        supervisor->role->take_request(supervisor->context, request);
    }
}

static void beat(struct supervisor *supervisor)
{
    atomic_fetch_add(&supervisor->shared.channel.memory->heartbeat, 2);
}

/* The ring hands over whole records. */
static bool take_records(void *context, const void *data, size_t size)
{
    struct supervisor *supervisor = context;
    struct reader reader = reader_of((struct bytes){data, size});
    struct record record;
    struct fault fault;
    for (size_t start = 0; reader_left(&reader) > 0 && record_read(&reader, &record, &fault);
         start = reader.offset) {
        if (record.type == RECORD_REQUEST) {
            take_request(supervisor, &record.request);
            beat(supervisor);
        } else if (record.type == RECORD_NOTE && record.note.text.size > 0) {
            supervisor_note(supervisor, "%.*s", (int)record.note.text.size, record.note.text.data);
        } else {
            supervisor->role->take_record(
                supervisor->context, &record,
                (struct bytes){reader.data + start, reader.offset - start});
        }
    }
    return true;
}

static void drain(struct supervisor *supervisor)
{
    beat(supervisor);
    ring_drain(&supervisor->reader, (struct sink){take_records, supervisor});
}

bool supervisor_serve(struct supervisor *supervisor, uint64_t nanoseconds)
{
    uint32_t rings = atomic_load(&supervisor->shared.channel.memory->ring.bell);
    drain(supervisor);
    if (!supervisor->child.has_ended)
        child_wait(&supervisor->child, rings, nanoseconds);
    return !supervisor->child.has_ended;
}

void supervisor_close(struct supervisor *supervisor)
{
    atomic_store(&supervisor->shared.channel.memory->is_closed, true);
    drain(supervisor);
    if (supervisor->reader.met_corruption)
        supervisor_note(supervisor, "the program overwrote the memory that it shares with this "
                                    "command, and some of what it held was lost");
}
