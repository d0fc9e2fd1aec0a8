#include "base/text.h"

#include <stdint.h>

/* mbrtowc would depend on the process's locale, which a library must leave alone. */
size_t text_character_length(struct bytes bytes)
{
    const uint8_t *text = bytes.data;
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return 1;
    size_t length = text[0] >= 0xf8 ? 0 : (size_t)__builtin_clz(~((uint32_t)text[0] << 24));
    if (length < 2 || length > bytes.size)
        return 0;
    uint32_t code = text[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= smallest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length
                                                                                            : 0;
}

size_t text_printable_length(struct bytes bytes)
{
    const uint8_t *text = bytes.data;
    size_t length = text_character_length(bytes);
    bool is_control =
        text[0] < ' ' || text[0] == 0x7f || (length == 2 && text[0] == 0xc2 && text[1] < 0xa0);
    return is_control ? 0 : length;
}

size_t text_fitting_length(const char *text, size_t max)
{
    size_t length = strnlen(text, max);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

void text_write(struct writer *out, struct bytes text)
{
    for (size_t at = 0, length; at < text.size; at += length ?: 1) {
        length = text_printable_length((struct bytes){text.data + at, text.size - at});
        write_bytes(out, text.data + at, length);
        if (length == 0) {
            write_text(out, "\\x");
            write_hex(out, text.data[at], 2);
        }
    }
}

void text_print_bytes(FILE *out, struct bytes text)
{
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;) {
        const uint8_t *start = at;
        for (size_t length; at < end && (length = text_printable_length(
                                             (struct bytes){at, (size_t)(end - at)})) > 0;)
            at += length;
        fwrite(start, 1, (size_t)(at - start), out);
        if (at < end)
            fprintf(out, "\\x%02x", *at++);
    }
}

void text_print(FILE *out, const char *text)
{
    text_print_bytes(out, bytes_of_string(text));
}

char *text_clean(const char *text)
{
    struct writer out = writer_growing();
    text_write(&out, bytes_of_string(text));
    write_u8(&out, 0);
    if (!out.failed)
        return (char *)out.data;
    writer_deinit(&out);
    return NULL;
}
