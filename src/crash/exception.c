/* The layouts are those of the Itanium C++ ABI: its section 2.9.5, and section 2.2 of its exception
 * handling.
 *
 * A runtime keeps the header of the exception that a thread handles in a thread-local struct,
 * __cxa_eh_globals, and takes it out when the handler ends. A shared runtime exports a function
 * that finds the struct. One that is linked statically exports nothing, and may be stripped, so
 * there the struct is recognized among its module's thread-local variables. */
#include "crash/exception.h"

#include <unwind.h>

#include "base/compiler.h"
#include "crash/module_tls.h"

enum {
    RUNTIME_DEPTH = 16,
    MAX_BASES = 256,
    MAX_NESTED_EXCEPTIONS = 1 << 12,
    MAX_SEARCHED_TLS_SIZE = 1 << 20,
};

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

struct eh_globals {
    uintptr_t caught; /* the header of the innermost exception that is being handled */
    unsigned uncaught_count;
};

/* ---- The header before a thrown object ---- */

/* The indices of a header's words. The unwinder's part comes last, and begins with the class. */
struct header_layout {
    const char *maker; /* the first seven bytes of the class */
    unsigned type, handler_count, unwind_class;
    unsigned primary; /* where std::rethrow_exception's header points at the thrown object */
};

static const struct header_layout layouts_64[] = {
    {"GNUCC++", .type = 0, .handler_count = 5, .unwind_class = 10, .primary = 0},
    {"CLNGC++", .type = 2, .handler_count = 7, .unwind_class = 12, .primary = 1},
};

/* ARM's own ABI for exceptions, which is that of our only 32-bit architecture. */
static const struct header_layout layouts_32[] = {
    {"GNUCC++", .type = 0, .handler_count = 5, .unwind_class = 8, .primary = 0},
    {"CLNGC++", .type = 0, .handler_count = 5, .unwind_class = 10, .primary = 8},
};

enum header_kind { NO_HEADER, PRIMARY_HEADER, DEPENDENT_HEADER };

static enum header_kind kind_of_header(struct local_memory *memory, uintptr_t header,
                                       const struct header_layout *layout)
{
    uint64_t class;
    if (!local_memory_read(memory, header + layout->unwind_class * sizeof header, &class,
                           sizeof class))
        return NO_HEADER;
    /* The class is text on ARM. Elsewhere it is a number, and so lies reversed. */
    const uint64_t spellings[] = {class, __builtin_bswap64(class)};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        uint8_t name[sizeof class];
        memcpy(name, &spellings[i], sizeof name);
        if (memcmp(name, layout->maker, 7) == 0 && name[7] <= 1)
            return name[7] == 0 ? PRIMARY_HEADER : DEPENDENT_HEADER;
    }
    return NO_HEADER;
}

/* Empty unless `header` is that of an exception which some handler has caught. */
static UNSANITIZED struct cxx_exception
read_header_as(struct local_memory *memory, uintptr_t header, const struct header_layout *layout)
{
    const size_t size = layout->unwind_class * sizeof header + sizeof(struct _Unwind_Exception);
    enum header_kind kind = kind_of_header(memory, header, layout);
    if (kind == NO_HEADER || !local_memory_is_readable(memory, header, size))
        return (struct cxx_exception){0};
    const uintptr_t *words = pointer_at(header);
    /* The count is negative while the exception is thrown again. */
    int handler_count = *(const int *)&words[layout->handler_count];
    if (handler_count == 0)
        return (struct cxx_exception){0};
    if (kind == DEPENDENT_HEADER) {
        header = words[layout->primary] - size;
        words = pointer_at(header);
        if (kind_of_header(memory, header, layout) != PRIMARY_HEADER)
            return (struct cxx_exception){0};
    }
    return (struct cxx_exception){pointer_at(words[layout->type]), pointer_at(header + size)};
}

static struct cxx_exception read_header(struct local_memory *memory, uintptr_t header)
{
    const struct header_layout *layouts = sizeof header == 8 ? layouts_64 : layouts_32;
    struct cxx_exception exception = {0};
    for (size_t i = 0; i < COUNT_OF(layouts_64) && !exception.type; i++)
        exception = read_header_as(memory, header, &layouts[i]);
    return exception;
}

/* ---- The runtime that has the exception ---- */

struct cxx_runtime {
    const struct eh_globals *(*globals)(void);
    const struct type_info *(*current_type)(void);
};

extern const struct eh_globals *__cxa_get_globals(void) __attribute__((weak));
extern const struct type_info *__cxa_current_exception_type(void) __attribute__((weak));

/* The runtime itself tells the type, whatever its layout is. */
static UNSANITIZED struct cxx_exception ask_runtime(struct local_memory *memory,
                                                    struct cxx_runtime runtime)
{
    const struct type_info *type =
        runtime.globals && runtime.current_type ? runtime.current_type() : NULL;
    if (!type)
        return (struct cxx_exception){0};
    return (struct cxx_exception){type, read_header(memory, runtime.globals()->caught).object};
}

/* Only a runtime knows a header's address: a std::exception_ptr points past it, at the object.
 * Runtimes are linked after the code that uses them, so the search begins at the block's end. */
static struct cxx_exception search_block(struct local_memory *memory, struct address_range block)
{
    struct cxx_exception exception = {0};
    struct eh_globals globals;
    uint64_t end = (block.start + block.size) & -(uint64_t)sizeof(uintptr_t);
    uint64_t size = MIN(end - MIN(end, block.start), MAX_SEARCHED_TLS_SIZE);
    for (uint64_t back = sizeof globals; back <= size && !exception.type;
         back += sizeof(uintptr_t)) {
        if (!local_memory_read(memory, end - back, &globals, sizeof globals))
            break;
        if (globals.caught >= MIN_PAGE_SIZE && globals.caught % sizeof(uint64_t) == 0 &&
            globals.uncaught_count < MAX_NESTED_EXCEPTIONS)
            exception = read_header(memory, globals.caught);
    }
    return exception;
}

static struct cxx_exception search_module(struct local_memory *memory,
                                          const struct elf_image *image,
                                          const struct linker_entry *entry)
{
    struct cxx_runtime runtime = {
        pointer_at(elf_find_export(image, "__cxa_get_globals")),
        pointer_at(elf_find_export(image, "__cxa_current_exception_type"))};
    if (runtime.globals && runtime.current_type)
        return ask_runtime(memory, runtime);
    return search_block(memory, module_tls_block(memory, image, entry));
}

/* A plugin may have come with a runtime of its own. The one that ends the program is innermost. */
struct cxx_exception exception_current(const void *ucontext)
{
    void *pcs[RUNTIME_DEPTH];
    struct local_memory memory = {0};
    const uint8_t *searched = NULL;
    for (int i = 0, count = fw_backtrace_context(ucontext, pcs, RUNTIME_DEPTH); i < count; i++) {
        struct elf_image image;
        struct linker_entry entry;
        if (!linker_find(&memory, (uintptr_t)pcs[i], false, &image, &entry) ||
            image.segments.data == searched)
            continue;
        searched = image.segments.data;
        struct cxx_exception exception = search_module(&memory, &image, &entry);
        if (exception.type)
            return exception;
    }
    return ask_runtime(&memory,
                       (struct cxx_runtime){__cxa_get_globals, __cxa_current_exception_type});
}

/* ---- The thrown object ---- */

const char *exception_mangled_type(struct cxx_exception exception)
{
    const char *name = exception.type->name;
    return name + (name[0] == '*'); /* which marks a type that is local to its module */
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

UNSANITIZED const char *exception_what(struct cxx_exception exception)
{
    enum { WHAT_SLOT = 2 }; /* after the two destructors */
    typedef const char *what_function(const void *exception);
    what_function *const *const *standard =
        exception.object ? standard_part(exception.type, exception.object) : NULL;
    return standard ? (*standard)[WHAT_SLOT](standard) : NULL;
}
