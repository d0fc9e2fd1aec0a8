#include "report/crash/explain.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>

enum { SMALL_NUMBER = 1 << 16, UNDECODED_SIZE = 16 };

static const struct crash_region *region_at(const struct crash_region *regions, size_t count,
                                            uint64_t address)
{
    struct {
        const struct crash_region *items;
        size_t count;
    } sorted = {regions, count};
    size_t before = vector_upper_bound(&sorted, start, address);
    return before > 0 && address < regions[before - 1].end ? &regions[before - 1] : NULL;
}

/* Stacks without a guard page between them share a mapping, so the nearest one counts. */
static const struct crash_thread *stack_owner(const struct crash *crash,
                                              const struct crash_region *mapping, uint64_t value)
{
    const struct crash_thread *owner = NULL;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < crash->threads.count; i++) {
        const struct crash_thread *thread = &crash->threads.items[i];
        if (thread->frames.count == 0)
            continue;
        uint64_t inner = crash_frame(crash, thread, 0)->sp;
        uint64_t outer = crash_frame(crash, thread, thread->frames.count - 1)->sp;
        if (!(outer >= mapping->start && outer < mapping->end) ||
            strcmp(mapping->name, "[heap]") == 0)
            continue;
        uint64_t distance = value < inner ? inner - value : value > outer ? value - outer : 0;
        if (distance < least) {
            least = distance;
            owner = thread;
        }
    }
    return owner;
}

static const char *explain_stack(struct crash *crash, const struct crash_thread *thread,
                                 uint64_t value)
{
    const char *stack = thread == crash->threads.items
                            ? "this thread's stack"
                            : crash_format(crash, "the stack of thread %" PRId64, thread->tid);
    for (size_t i = 0; i + 1 < thread->frames.count; i++) {
        const struct crash_frame *frame = crash_frame(crash, thread, i);
        if (value >= frame->sp && value < frame[1].sp && frame[1].number == frame->number + 1 &&
            frame[1].found_by == NULL)
            return crash_format(crash, "%s, in frame #%" PRIu64, stack, frame->number);
    }
    return stack;
}

const char *explain_code(struct crash *crash, uint64_t value)
{
    const struct crash_region *code = region_at(crash->code.items, crash->code.count, value);
    if (code)
        return crash_format(crash, "%s+0x%" PRIx64 " (generated)", code->name, value - code->start);
    const struct crash_place *place = crash_place_at(crash, value);
    const struct crash_module *module = crash_module_at(crash, value);
    if (place && module && place->sources.count > 0 && place->function_start <= value)
        return crash_format(crash, "%s+0x%" PRIx64 " (%s)", crash_function(crash, place),
                            value - place->function_start, module->name);
    return module ? crash_format(crash, "%s+0x%" PRIx64, module->name, value - module->bias) : NULL;
}

static int64_t signed_value(const struct crash *crash, uint64_t value)
{
    return crash->arch && crash->arch->address_size == 4 ? (int32_t)value : (int64_t)value;
}

static bool is_small(int64_t number)
{
    return number > -SMALL_NUMBER && number < SMALL_NUMBER;
}

const char *explain_value(struct crash *crash, uint64_t value, bool is_in_register)
{
    const char *code = explain_code(crash, value);
    if (code)
        return code;
    const struct crash_region *mapping =
        region_at(crash->mappings.items, crash->mappings.count, value);
    if (mapping) {
        const struct crash_thread *owner = stack_owner(crash, mapping, value);
        return owner ? explain_stack(crash, owner, value)
               : strcmp(mapping->name, "[heap]") == 0
                   ? "the heap"
                   : crash_format(crash, "%s (%.3s)",
                                  *mapping->name ? mapping->name : "anonymous memory",
                                  mapping->access);
    }
    int64_t number = signed_value(crash, value);
    bool is_nowhere = is_in_register && crash->knows_mappings;
    if (is_small(number))
        return crash_format(crash, "%s%" PRId64 "%s", is_nowhere ? "nowhere (" : "", number,
                            is_nowhere ? ")" : "");
    return is_nowhere ? "nowhere" : "";
}

static bool holds_flags(const struct crash_register *which)
{
    return strcmp(which->name, "cpsr") == 0;
}

const char *explain_register(struct crash *crash, const struct crash_register *which)
{
    return holds_flags(which) ? "flags" : explain_value(crash, which->value, true);
}

bool is_register_withheld(struct crash *crash, const struct crash_register *which)
{
    return crash->is_redacted && !holds_flags(which) &&
           !is_small(signed_value(crash, which->value)) &&
           !region_at(crash->mappings.items, crash->mappings.count, which->value) &&
           !explain_code(crash, which->value);
}

static bool is_code(struct crash *crash, uint64_t address)
{
    const struct crash_region *mapping =
        region_at(crash->mappings.items, crash->mappings.count, address);
    if (!mapping)
        return explain_code(crash, address) != NULL;
    return strchr(mapping->access, 'x') && !stack_owner(crash, mapping, address);
}

static const char *disassemble(struct crash *crash, uint64_t pc, const uint8_t *code, size_t *size)
{
    ZydisDisassembledInstruction instruction;
    if (!ZYAN_SUCCESS(
            ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, pc, code, *size, &instruction)))
        return NULL;
    *size = instruction.info.length;
    return crash_keep(crash, instruction.text);
}

struct crash_instruction explain_instruction(struct crash *crash)
{
    uint8_t code[UNDECODED_SIZE];
    uint64_t pc = crash->registers.count > 0 ? crash->registers.items[0].value : 0;
    const struct crash_thread *first = crash->threads.items;
    pc -= crash->threads.count > 0 && signal_follows_trap(first->signal.number, first->signal.code);
    size_t size = crash->registers.count > 0 ? crash_read(crash, pc, code, sizeof code) : 0;
    if (size == 0)
        return (struct crash_instruction){.address = pc};
    if (crash->is_redacted && !is_code(crash, pc))
        return (struct crash_instruction){.address = pc, .is_withheld = true};
    const char *text = crash->arch == &arch_x86_64 ? disassemble(crash, pc, code, &size) : NULL;
    char hex[3 * sizeof code] = "";
    struct writer out = writer_of(hex, sizeof hex);
    for (size_t i = 0; i < size; i++) {
        write_text(&out, i > 0 ? " " : "");
        write_hex(&out, code[i], 2);
    }
    return (struct crash_instruction){.bytes = crash_keep(crash, hex), .text = text, .address = pc};
}
