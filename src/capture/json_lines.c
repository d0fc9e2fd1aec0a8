#include "capture/json_lines.h"

#include "base/text.h"

void lines_init(struct json_lines *out, struct sink sink)
{
    out->sink = sink;
    out->size = out->whole_size = 0;
    out->has_loose_end = out->has_failed = false;
}

bool lines_flush(struct json_lines *out)
{
    size_t size = out->size;
    if (size == 0)
        return !out->has_failed;
    bool had_failed = out->has_failed;
    out->has_loose_end = out->whole_size != size;
    out->size = out->whole_size = 0;
    out->has_failed = true; /* if the write never returns */
    out->has_failed = had_failed || !out->sink.write(out->sink.context, out->buffer, size);
    return !out->has_failed;
}

/* `size` is small. */
static void put(struct json_lines *out, const void *data, size_t size)
{
    if (size > sizeof out->buffer - out->size)
        lines_flush(out);
    memcpy(out->buffer + out->size, data, size);
    out->size += size;
}

static void put_text(struct json_lines *out, const char *text)
{
    put(out, text, strlen(text));
}

static void put_hex(struct json_lines *out, uint64_t value, unsigned width)
{
    char digits[16];
    struct writer text = writer_of(digits, sizeof digits);
    write_hex(&text, value, width);
    put(out, digits, text.size);
}

static void put_key(struct json_lines *out, const char *key, const char *opening)
{
    put_text(out, ",\"");
    put_text(out, key);
    put_text(out, "\":");
    put_text(out, opening);
}

static void end_with(struct json_lines *out, const char *ending)
{
    put_text(out, ending);
    out->whole_size = out->size;
    out->has_loose_end = false;
}

void lines_recover(struct json_lines *out)
{
    out->size = out->whole_size;
    if (out->has_loose_end)
        end_with(out, "\n");
}

void line_begin(struct json_lines *out, const char *type)
{
    if (out->size > sizeof out->buffer / 2) /* so that few lines are written in pieces */
        lines_flush(out);
    put_text(out, "{\"type\":\"");
    put_text(out, type);
    put_text(out, "\"");
}

void line_end(struct json_lines *out)
{
    end_with(out, "}\n");
}

static void put_escape(struct json_lines *out, uint8_t byte)
{
    if (byte == '\n') {
        put_text(out, "\\n");
        return;
    }
    put_text(out, byte != 0 && byte < 0x80 ? "\\u00" : "\\\\x");
    put_hex(out, byte, 2);
}

void line_text(struct json_lines *out, const char *key, struct bytes text)
{
    put_key(out, key, "\"");
    for (size_t at = 0, length; at < text.size; at += length ?: 1) {
        length = text_printable_length((struct bytes){text.data + at, text.size - at});
        if (text.data[at] == '"' || text.data[at] == '\\')
            put_text(out, "\\");
        if (length > 0)
            put(out, text.data + at, length);
        else
            put_escape(out, text.data[at]);
    }
    put_text(out, "\"");
}

void line_string(struct json_lines *out, const char *key, const char *text)
{
    if (text)
        line_text(out, key, bytes_of_string(text));
}

void line_number(struct json_lines *out, const char *key, int64_t number)
{
    char digits[20];
    struct writer text = writer_of(digits, sizeof digits);
    write_decimal(&text, number < 0 ? -(uint64_t)number : (uint64_t)number);
    put_key(out, key, number < 0 ? "-" : "");
    put(out, digits, text.size);
}

void line_address(struct json_lines *out, const char *key, uint64_t address)
{
    put_key(out, key, "\"0x");
    put_hex(out, address, 0);
    put_text(out, "\"");
}

void line_hex(struct json_lines *out, const char *key, struct bytes bytes)
{
    put_key(out, key, "\"");
    for (size_t i = 0; i < bytes.size; i++)
        put_hex(out, bytes.data[i], 2);
    put_text(out, "\"");
}

void line_flag(struct json_lines *out, const char *key, bool is_set)
{
    if (is_set)
        put_key(out, key, "true");
}
