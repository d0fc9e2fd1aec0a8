/* Writes flat JSON objects, one to a line. Signal-safe. */
#ifndef CAPTURE_JSON_LINES_H
#define CAPTURE_JSON_LINES_H

#include "capture/stream.h"

struct json_lines {
    struct sink sink;
    size_t size;
    size_t whole_size;  /* of the lines in the buffer that have their end */
    bool has_loose_end; /* the sink has the start of a line */
    bool has_failed;
    uint8_t buffer[16 << 10];
};

void lines_init(struct json_lines *out, struct sink sink);

/* False if the sink has ever failed. */
bool lines_flush(struct json_lines *out);

/* Drops a line that was begun and will not be ended. */
void lines_recover(struct json_lines *out);

void line_begin(struct json_lines *out, const char *type);
void line_end(struct json_lines *out);

/* A byte that is not part of valid UTF-8 becomes the text \xNN, and so does a zero. */
void line_text(struct json_lines *out, const char *key, struct bytes text);

/* Nothing for NULL. */
void line_string(struct json_lines *out, const char *key, const char *text);

void line_number(struct json_lines *out, const char *key, int64_t number);

/* As a string, because most readers of JSON round large numbers. */
void line_address(struct json_lines *out, const char *key, uint64_t address);
void line_hex(struct json_lines *out, const char *key, struct bytes bytes);

/* Nothing for false. */
void line_flag(struct json_lines *out, const char *key, bool is_set);

#endif
