#include "symbols/names.h"

#include <framewright/symbols.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>

#include "base/text.h"
#include "base/vector.h"

struct demangled {
    VECTOR(char) text;
    jmp_buf give_up;
};

enum outcome { NOT_MANGLED, DEMANGLED, NO_MEMORY, TOO_LONG };

/* A short name can spell an exponentially long one, and only a jump stops the demangler. */
static void take_piece(const char *piece, size_t size, void *context)
{
    struct demangled *out = context;
    if (size == 0) /* and Rust's may then be NULL */
        return;
    if (out->text.count + size > MAX_DEMANGLED_SIZE)
        longjmp(out->give_up, TOO_LONG);
    if (!vector_reserve(&out->text, out->text.count + size + 1))
        longjmp(out->give_up, NO_MEMORY);
    memcpy(out->text.items + out->text.count, piece, size);
    out->text.count += size;
    out->text.items[out->text.count] = '\0';
}

static enum outcome demangle(const char *name, bool with_hash, struct demangled *out)
{
    switch (setjmp(out->give_up)) {
    case TOO_LONG:
        return NOT_MANGLED;
    case NO_MEMORY:
        return NO_MEMORY;
    default:
        break;
    }
    /* Rust's older names are valid C++ names too, so Rust goes first. */
    int rust_options = with_hash && name[1] == 'Z' ? DMGL_VERBOSE : 0;
    if (rust_demangle_callback(name, rust_options, take_piece, out) && out->text.count > 0)
        return DEMANGLED;
    out->text.count = 0;
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(name, options, take_piece, out) ? DEMANGLED : NOT_MANGLED;
}

/* For "#2}", the end of "{lambda(int)#2}": the number, or 0 if the text is something else. */
static unsigned long closure_number(const char *text, const char **end)
{
    char *after = NULL;
    unsigned long number = *text == '#' ? strtoul(text + 1, &after, 10) : 0;
    if (number == 0 || *after != '}')
        return 0;
    *end = after + 1;
    return number;
}

/* Turns "{lambda(int)#2}" into "'lambda0'(int)" in place. Nested ones must have been turned. */
static void respell_closure(char *open)
{
    static const char *const spellings[][2] = {{"{lambda", "lambda"}, {"{unnamed type", "unnamed"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!text_starts_with(open, spellings[i][0]))
            continue;
        char *parameters = open + strlen(spellings[i][0]);
        const char *mark = parameters;
        const char *end;
        unsigned long number = 0;
        while (*mark && (number = closure_number(mark, &end)) == 0)
            mark++;
        if (number == 0)
            return;
        char head[48];
        size_t length =
            (size_t)(number == 1 ? sprintf(head, "'%s'", spellings[i][1])
                                 : sprintf(head, "'%s%lu'", spellings[i][1], number - 2));
        size_t size = (size_t)(mark - parameters);
        memmove(open + length, parameters, size);
        memmove(open + length + size, end, strlen(end) + 1);
        memcpy(open, head, length);
    }
}

/* Spells as LLVM's demangler does where libiberty's differs in common names. Nothing grows. */
static void respell(char *text)
{
    static const char *const changes[][2] = {{"decltype(nullptr)", "std::nullptr_t"},
                                             {"] [clone ", ""}};
    for (size_t at = strlen(text); at-- > 0;) {
        if (text[at] == '{')
            respell_closure(text + at);
    }
    char *out = text;
    bool is_in_suffix = false;
    for (const char *in = text; *in;) {
        size_t change = 0;
        while (change < COUNT_OF(changes) && !text_starts_with(in, changes[change][0]))
            change++;
        if (change < COUNT_OF(changes)) {
            out = mempcpy(out, changes[change][1], strlen(changes[change][1]));
            in += strlen(changes[change][0]);
        } else if (text_starts_with(in, " [clone ")) {
            out = mempcpy(out, " (", 2);
            in += strlen(" [clone ");
            is_in_suffix = true;
        } else if (in[0] == ' ' && in[1] == '>' && out > text && out[-1] == '>') {
            in++;
        } else {
            *out++ = (char)(is_in_suffix && *in == ']' ? ')' : *in);
            in++;
        }
    }
    *out = '\0';
}

/* As a compiler gives to a part or a clone. Go's `main.coldStart` and `net.part.Read` have none. */
static bool is_suffix(const char *text)
{
    static const char *const bare[] = {".cold", ".localalias"};
    static const char *const numbered[] = {".part.",     ".isra.", ".constprop.",
                                           ".lto_priv.", ".llvm.", ".__uniq."};
    for (size_t i = 0; i < COUNT_OF(bare); i++) {
        if (text_starts_with(text, bare[i]))
            return strchr(".@", text[strlen(bare[i])]) != NULL;
    }
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        if (text_starts_with(text, numbered[i]))
            return strspn(text + strlen(numbered[i]), "0123456789") > 0;
    }
    return false;
}

/* The length without a symbol version or a suffix. */
static size_t plain_length(const char *name, bool may_have_version)
{
    size_t length = may_have_version ? strcspn(name, "@") : strlen(name);
    for (size_t at = 1; at < length; at++) {
        if (name[at] == '.' && is_suffix(name + at))
            return at;
    }
    return length ?: strlen(name);
}

static bool is_mangled(const char *name)
{
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R");
}

const char *name_to_show(struct arena *arena, const char *name, unsigned flags)
{
    bool is_plain = flags & FW_SYMBOLS_PLAIN_NAMES;
    size_t length = is_plain ? plain_length(name, true) : strlen(name);
    if (name[length] != '\0')
        name = arena_copy(arena, (struct bytes){(const uint8_t *)name, length});
    if (!name || (flags & FW_SYMBOLS_MANGLED) || length > MAX_MANGLED_SIZE || !is_mangled(name))
        return name;

    struct demangled out = {0};
    enum outcome outcome = demangle(name, !is_plain, &out);
    if (outcome == DEMANGLED) {
        respell(out.text.items);
        name = arena_copy(arena, bytes_of_string(out.text.items));
    }
    vector_deinit(&out.text);
    return outcome == NO_MEMORY ? NULL : name;
}

const char *name_of_published(struct arena *arena, const char *name)
{
    return is_mangled(name) ? name_to_show(arena, name, FW_SYMBOLS_PLAIN_NAMES)
                            : arena_copy(arena, (struct bytes){(const uint8_t *)name,
                                                               plain_length(name, false)});
}

unsigned name_obscurity(const char *name)
{
    enum { PER_UNDERSCORE = 1 << 16, OLD_VERSION = 1 << 24 };
    const char *version = strchr(name, '@');
    size_t underscores = text_starts_with(name, "_Z") ? 0 : strspn(name, "_");
    return (version && version[1] != '@' ? OLD_VERSION : 0) +
           (unsigned)(MIN(underscores, 8) * PER_UNDERSCORE +
                      MIN(strcspn(name, "@"), PER_UNDERSCORE - 1));
}
