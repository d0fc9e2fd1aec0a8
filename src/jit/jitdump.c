#include "jit/jitdump.h"

#include "arch/native.h"
#include "base/kernel.h"
#include "jit/index.h"

enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_VERSION = 1, JITDUMP_HEADER_SIZE = 40 };
enum { MAX_PADDING = 64 << 10 };
enum jit_record { JIT_CODE_LOAD = 0, JIT_CODE_DEBUG_INFO = 2, JIT_CODE_UNWINDING_INFO = 4 };

/* The records of one function, which have one time. */
struct dump {
    struct writer *out;
    const struct generated_function *function;
    uint64_t time;
};

void jitdump_write_header(struct writer *out)
{
    write_u32(out, JITDUMP_MAGIC);
    write_u32(out, JITDUMP_VERSION);
    write_u32(out, JITDUMP_HEADER_SIZE);
    write_u32(out, NATIVE_ARCH->elf_machine);
    write_u32(out, 0);
    write_u32(out, kernel_pid());
    write_u64(out, clock_now(CLOCK_MONOTONIC));
    write_u64(out, 0);
}

static size_t begin_record(const struct dump *dump, enum jit_record type)
{
    size_t start = dump->out->size;
    write_u32(dump->out, type);
    write_u32(dump->out, 0);
    write_u64(dump->out, dump->time);
    return start;
}

static void end_record(const struct dump *dump, size_t start)
{
    uint32_t size = (uint32_t)(dump->out->size - start);
    write_over(dump->out, start + sizeof(uint32_t), &size, sizeof size);
}

static void write_line(const struct dump *dump, const struct description *description,
                       uint32_t offset, struct stored_source source)
{
    write_u64(dump->out, dump->function->start + offset);
    write_u32(dump->out, source.line);
    write_u32(dump->out, 0);
    write_string(dump->out, description_string(description, source.file) ?: "?");
}

/* perf ends its line table at the last entry, so one more stands at the end of the code. */
static void write_lines(const struct dump *dump)
{
    struct description description = function_description(dump->function);
    if (!description_has_source(&description))
        return;
    size_t start = begin_record(dump, JIT_CODE_DEBUG_INFO);
    write_u64(dump->out, dump->function->start);
    size_t count_field = dump->out->size;
    write_u64(dump->out, 0);
    uint64_t written = 1;
    struct source_spans spans = source_spans_of(&description, dump->function->size);
    for (; source_spans_next(&spans); written++)
        write_line(dump, &description, spans.current.offset, spans.current.source);
    write_line(dump, &description, spans.current.offset, spans.current.source);
    write_over(dump->out, count_field, &written, sizeof written);
    end_record(dump, start);
}

/* The rest of an .eh_frame that began at `eh_frame`, and then its .eh_frame_hdr, whose size it
 * returns. perf puts them after the code, rounded up to 8. */
static size_t write_tables(const fw_jit *jit, const struct generated_function *function,
                           size_t eh_frame, struct writer *out)
{
    const uint8_t header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct cfi_writer tables = {.out = out, .is_relative = true};
    struct cfi_entry entry = function_cfi_entry(jit, function);
    entry.start = eh_frame - ROUND_UP((uint64_t)function->size, 8);
    size_t fde = cfi_write_entry(&tables, &entry);
    cfi_write_terminator(&tables);

    size_t eh_frame_hdr = out->size;
    write_bytes(out, header, sizeof header);
    write_u32(out, (uint32_t)(eh_frame - out->size));
    write_u32(out, 1);
    write_u32(out, (uint32_t)(entry.start - eh_frame_hdr));
    write_u32(out, (uint32_t)(fde - eh_frame_hdr));
    return out->size - eh_frame_hdr;
}

/* No less than write_tables needs, at any alignment: the stored records have wider pointers. */
static uint64_t tables_size(const struct generated_function *function)
{
    if (!function->fde)
        return 0;
    uint32_t fde[2];
    uint32_t cie_length;
    memcpy(fde, function_fde(function), sizeof fde);
    memcpy(&cie_length, function_fde(function) + sizeof fde[0] - fde[1], sizeof cie_length);
    return (uint64_t)fde[0] + cie_length + JITDUMP_TABLES_OVERHEAD;
}

static uint64_t after_code(const struct generated_function *function)
{
    return function->start + ROUND_UP((uint64_t)function->size, 8);
}

/* Whether the next function of its batch follows with less than a gap, and nothing, between. */
static bool is_followed(const fw_jit *jit, const struct generated_function *function)
{
    if (function->flags & GENERATED_JOINS_NEXT)
        return true;
    return function->index + 1 < function_batch(function)->count &&
           function[1].start - function_end(function) < jitdump_gap_after(0) &&
           !index_find(jit, function_end(function), function[1].start);
}

static bool needs_room_further_on(const fw_jit *jit, const struct generated_function *function)
{
    return is_followed(jit, function) &&
           after_code(function) + tables_size(function) > function[1].start;
}

/* How many bytes after the code its tables can lie, or -1. perf maps code, padding and tables as
 * one range, and a later range covers an earlier one. So the tables of functions that follow each
 * other lie after the last of them, in the opposite order. */
static int64_t find_padding(const fw_jit *jit, const struct generated_function *function)
{
    uint64_t start = after_code(function);
    if (is_followed(jit, function) && !needs_room_further_on(jit, function))
        return 0;
    const struct generated_function *last = function;
    uint64_t place = start;
    for (uint64_t later_tables = 0; is_followed(jit, last);) {
        last++;
        if (needs_room_further_on(jit, last) || !is_followed(jit, last))
            later_tables += tables_size(last);
        place = MAX(after_code(last) + later_tables, start);
        if (place - start > MAX_PADDING)
            return -1;
    }
    /* perf would give the samples of a function in that range to this one. */
    return index_find(jit, function_padded_end(last), place + tables_size(function))
               ? -1
               : (int64_t)ROUND_UP(place - start, 4);
}

static void write_unwinding(const struct dump *dump, const fw_jit *jit)
{
    int64_t padding = find_padding(jit, dump->function);
    if (padding < 0)
        return;
    struct writer *out = dump->out;
    size_t start = begin_record(dump, JIT_CODE_UNWINDING_INFO);
    uint64_t sizes[3];
    write_zeroes(out, sizeof sizes);
    size_t data = out->size;
    write_zeroes(out, (size_t)padding);
    sizes[1] = write_tables(jit, dump->function, data, out);
    sizes[0] = sizes[2] = out->size - data;
    write_over(out, data - sizeof sizes, sizes, sizeof sizes);
    write_zeroes(out, -sizes[0] % 8);
    end_record(dump, start);
}

/* Code that may only be executed is written as zeroes. */
static void write_code(struct writer *out, uint64_t start, uint64_t end)
{
    for (uint64_t next; start < end; start = next) {
        next = MIN(page_start(start) + MIN_PAGE_SIZE, end);
        if (kernel_page_is_readable(start))
            write_bytes(out, pointer_at(start), (size_t)(next - start));
        else
            write_zeroes(out, (size_t)(next - start));
    }
}

static void write_load(const struct dump *dump)
{
    const struct generated_function *function = dump->function;
    size_t start = begin_record(dump, JIT_CODE_LOAD);
    write_u32(dump->out, kernel_pid());
    write_u32(dump->out, kernel_tid());
    write_u64(dump->out, function->start);
    write_u64(dump->out, function->start);
    write_u64(dump->out, function->size);
    write_u64(dump->out, function->serial);
    write_string(dump->out, function_name(function));
    write_code(dump->out, function->start, function_end(function));
    end_record(dump, start);
}

void jitdump_write_function(const fw_jit *jit, const struct generated_function *function,
                            struct writer *out)
{
    struct dump dump = {out, function, clock_now(CLOCK_MONOTONIC)};
    write_lines(&dump);
    if (function->fde)
        write_unwinding(&dump, jit);
    write_load(&dump);
}
