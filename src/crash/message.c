#include "crash/message.h"

#include <unwind.h>

#include "base/compiler.h"
#include "crash/glibc_private.h"

enum { MAX_MESSAGE_SIZE = 4096, RUNTIME_DEPTH = 16, MAX_BASES = 256, MAX_HEADER_WORDS = 32 };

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

/* ---- The Itanium C++ ABI, sections 2.9.5 and 2.2 of its exception handling ---- */

struct type_info {
    const struct type_info *const *vtable; /* before it lies the type of this struct itself */
    const char *name;
    union {
        const struct type_info *only_base;
        struct {
            unsigned flags, base_count;
        };
    };
    struct {
        const struct type_info *type;
        long offset_and_flags;
    } bases[];
};

struct cxx_runtime {
    void **(*globals)(void);
    const struct type_info *(*current_type)(void);
};

extern void **__cxa_get_globals(void) __attribute__((weak));
extern const struct type_info *__cxa_current_exception_type(void) __attribute__((weak));

/* That on the stack may have come with a plugin. A static one exports nothing. */
static struct cxx_runtime find_runtime(const void *ucontext)
{
    void *pcs[RUNTIME_DEPTH];
    struct local_view view = {0};
    struct elf_image image;
    for (int i = 0, count = fw_backtrace_context(ucontext, pcs, RUNTIME_DEPTH); i < count; i++) {
        if (!linker_find(&view.memory, (uintptr_t)pcs[i], false, &image, &view.entry))
            continue;
        struct cxx_runtime runtime = {
            pointer_at(elf_find_export(&image, "__cxa_get_globals")),
            pointer_at(elf_find_export(&image, "__cxa_current_exception_type"))};
        if (runtime.globals && runtime.current_type)
            return runtime;
    }
    return (struct cxx_runtime){__cxa_get_globals, __cxa_current_exception_type};
}

/* Runtimes differ in what they put before the unwinder's header, which names their maker. */
static const uint8_t *thrown_object(void *const *header)
{
    for (size_t i = 0; header && i < MAX_HEADER_WORDS; i++) {
        char name[8];
        memcpy(name, &header[i], sizeof name);
        uint64_t number; /* outside ARM the name is a number, and so lies reversed */
        memcpy(&number, name, sizeof number);
        if (memcmp(name + 1, "++C", 3) == 0)
            memcpy(name, (uint64_t[]){__builtin_bswap64(number)}, sizeof name);
        bool is_llvms = memcmp(name, "CLNGC++", 7) == 0;
        if (!is_llvms && memcmp(name, "GNUCC++", 7) != 0)
            continue;
        if (name[7] == 0)
            return (const uint8_t *)&header[i] + sizeof(struct _Unwind_Exception);
        /* std::rethrow_exception's header points at the first one's object. */
        return header[!is_llvms ? 0 : sizeof(void *) == 8 ? 1 : i - 1];
    }
    return NULL;
}

static bool is_named(const struct type_info *type, const char *name)
{
    return strcmp(type->name, name) == 0;
}

static const uint8_t *base_in(const uint8_t *object, long offset_and_flags)
{
    const long is_virtual = 1, offset = offset_and_flags >> 8;
    return object + (offset_and_flags & is_virtual
                         ? *(const ptrdiff_t *)(*(const uint8_t *const *)object + offset)
                         : offset);
}

/* The std::exception in an object, or NULL. */
static const void *standard_part(const struct type_info *type, const uint8_t *object)
{
    struct part {
        const struct type_info *type;
        const uint8_t *object;
    } parts[MAX_BASES] = {{type, object}};
    for (size_t next = 0, count = 1; next < count; next++) {
        struct part part = parts[next];
        if (is_named(part.type, "St9exception"))
            return part.object;
        const struct type_info *kind = part.type->vtable[-1];
        if (is_named(kind, "N10__cxxabiv120__si_class_type_infoE") && count < MAX_BASES)
            parts[count++] = (struct part){part.type->only_base, part.object};
        bool has_several = is_named(kind, "N10__cxxabiv121__vmi_class_type_infoE");
        for (unsigned i = 0; has_several && i < part.type->base_count && count < MAX_BASES; i++)
            parts[count++] =
                (struct part){part.type->bases[i].type,
                              base_in(part.object, part.type->bases[i].offset_and_flags)};
    }
    return NULL;
}

/* The type has a line of its own, because what() may fault. */
UNSANITIZED void message_write_exception(struct snapshot *snapshot, const void *ucontext)
{
    enum { WHAT_SLOT = 2 }; /* after the two destructors */
    typedef const char *what_function(const void *exception);
    struct cxx_runtime runtime = find_runtime(ucontext);
    const struct type_info *type =
        runtime.globals && runtime.current_type ? runtime.current_type() : NULL;
    if (!type)
        return;
    line_begin(&snapshot->out, "exception");
    write_text_at(snapshot, "mangled_type", type->name + (type->name[0] == '*'));
    line_end(&snapshot->out);

    const uint8_t *object = thrown_object(*runtime.globals());
    what_function *const *const *exception = object ? standard_part(type, object) : NULL;
    if (exception)
        message_write(snapshot, (*exception)[WHAT_SLOT](exception));
}
