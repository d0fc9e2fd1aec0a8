#include "report/arguments.h"

#include <ctype.h>

#include "capture/record.h"

enum {
    MAX_KERNEL_NAME_SIZE = 15,
    /* A shorter word, as in "worker 4", equals an argument by chance. */
    MIN_TELLING_SIZE = 3,
};

static bool ends_word(uint8_t byte)
{
    return byte == '\0' || isspace(byte);
}

/* The word that begins at `start`, which may be empty. */
static struct bytes word_at(struct bytes text, size_t start)
{
    size_t end = start;
    while (end < text.size && !ends_word(text.data[end]))
        end++;
    return end > start ? (struct bytes){text.data + start, end - start} : (struct bytes){0};
}

struct bytes bytes_base_name(struct bytes path)
{
    const uint8_t *slash = path.size > 0 ? memrchr(path.data, '/', path.size) : NULL;
    if (!slash)
        return path;
    return (struct bytes){slash + 1, path.size - (size_t)(slash + 1 - path.data)};
}

struct bytes command_program(struct bytes command, const struct interner *module_names)
{
    if (command.size == 0)
        return command;
    command.size = strnlen((const char *)command.data, MIN(command.size, MAX_COMMAND_SIZE));
    struct bytes first = word_at(command, 0);
    for (size_t end = first.size; first.size < command.size && end <= command.size;
         end += 1 + word_at(command, end + 1).size) {
        struct bytes name = bytes_base_name((struct bytes){command.data, end});
        if (name.size > 0 && interner_find(module_names, name) != NO_INDEX)
            return end == first.size ? first : name;
    }
    return first;
}

/* A word that `is_cut` need only begin an argument. */
static bool is_argument(struct bytes word, bool is_cut, struct bytes command)
{
    command.size = MIN(command.size, MAX_COMMAND_SIZE);
    for (size_t at = word_at(command, 0).size + 1; at < command.size;) {
        struct bytes argument = word_at(command, at);
        at += argument.size + 1;
        if (is_cut)
            argument.size = MIN(argument.size, word.size);
        if (bytes_equal(argument, word))
            return true;
    }
    return false;
}

struct bytes thread_name_without_arguments(struct bytes name, struct bytes command)
{
    struct bytes first = word_at(name, 0);
    for (size_t at = first.size + 1; name.size <= MAX_KERNEL_NAME_SIZE && at < name.size;) {
        struct bytes word = word_at(name, at);
        bool is_cut = at + word.size == MAX_KERNEL_NAME_SIZE;
        if (word.size >= MIN_TELLING_SIZE && is_argument(word, is_cut, command))
            return first;
        at += word.size + 1;
    }
    return name;
}
