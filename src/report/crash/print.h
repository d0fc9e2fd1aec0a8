/* A report for a person, and for a program. */
#ifndef REPORT_CRASH_PRINT_H
#define REPORT_CRASH_PRINT_H

#include <stdio.h>

#include "report/crash/crash.h"

/* Each is false if memory ran out. */
bool crash_print_text(struct crash *crash, FILE *out);
bool crash_print_json(struct crash *crash, FILE *out);

/* ---- The parts of the text ---- */

/* The signal and its place, without the end of the line. */
const char *crash_headline(struct crash *crash);

void crash_print_summary(struct crash *crash, FILE *out);
void crash_print_thread(struct crash *crash, const struct crash_thread *thread, FILE *out);

/* What the summary has no room for is printed whole after it. */
bool crash_summary_cuts(const char *text);
bool crash_summary_has_all_notes(const struct crash *crash);
bool crash_summary_has_command(struct crash *crash);

/* Each is "" if there is nothing to say. */
const char *describe_signal(struct crash *crash, const struct crash_signal *signal);
const char *describe_phases(struct crash *crash, const struct crash_thread *thread);
const char *describe_source(struct crash *crash, const struct crash_source *source);

/* Escapes what a terminal would obey, and ends the line. */
PRINTF_LIKE(3, 4) void print_line(struct crash *crash, FILE *out, const char *format, ...);

#endif
