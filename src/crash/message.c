#include "crash/message.h"

#include "crash/exception.h"
#include "crash/glibc_private.h"

enum { MAX_MESSAGE_SIZE = 4096 };

struct abort_message {
    unsigned size;
    char text[];
};

/* glibc keeps its last words in __abort_msg, for debuggers. A static program has no table in which
 * to look that up, so in the static library, and only there, the build gives this reference that
 * name (cmake/Targets.cmake). Elsewhere nothing defines it. */
extern const struct abort_message *fw_static_abort_message __attribute__((weak));

static _Atomic(const struct abort_message *) survived_message;

static const struct abort_message *last_message(void)
{
    const struct abort_message *const *variable = &fw_static_abort_message;
    if (!variable)
        variable = glibc_private_variable("__abort_msg");
    return variable ? *variable : NULL;
}

void message_forget(void)
{
    atomic_store(&survived_message, last_message());
}

static void write_text_at(struct snapshot *snapshot, const char *key, const char *address)
{
    uint8_t text[MAX_MESSAGE_SIZE];
    line_text(&snapshot->out, key,
              snapshot_read_text(snapshot, (uintptr_t)address, text, sizeof text));
}

const char *message_of_libc(void)
{
    const struct abort_message *message = last_message();
    return message && message != atomic_load(&survived_message) ? message->text : NULL;
}

void message_write(struct snapshot *snapshot, const char *text)
{
    line_begin(&snapshot->out, "message");
    write_text_at(snapshot, "text", text);
    line_end(&snapshot->out);
}

/* The type has a line of its own, because what() may fault. */
void message_write_exception(struct snapshot *snapshot, const void *ucontext)
{
    struct cxx_exception exception = exception_current(ucontext);
    if (!exception.type)
        return;
    line_begin(&snapshot->out, "exception");
    write_text_at(snapshot, "mangled_type", exception_mangled_type(exception));
    line_end(&snapshot->out);

    const char *what = exception_what(exception);
    if (what)
        message_write(snapshot, what);
}
