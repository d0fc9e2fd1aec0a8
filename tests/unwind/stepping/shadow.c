#include "shadow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_INSTRUCTION_SIZE = 15, MAX_COMPLAINTS = 1 << 14 };

static const unsigned callee_saved[] = {FW_X86_64_RBX, FW_X86_64_RBP, FW_X86_64_R12,
                                        FW_X86_64_R13, FW_X86_64_R14, FW_X86_64_R15};

static struct complaint {
    uint64_t pc;
    const char *kind;
    unsigned long count;
} complaints[MAX_COMPLAINTS];

static unsigned long comparisons;

static uint64_t sp_of(const fw_registers *registers)
{
    return registers->value[FW_X86_64_RSP];
}

static bool is_next_instruction(uint64_t address, uint64_t previous)
{
    return address > previous && address - previous <= MAX_INSTRUCTION_SIZE;
}

static void push(struct shadow *shadow, const fw_registers *registers, uint64_t slot)
{
    if (shadow->depth == SHADOW_DEPTH)
        abort();
    shadow->frames[shadow->depth++] = (struct shadow_frame){*registers, slot};
}

static void push_call(struct shadow *shadow, const fw_registers *now, uint64_t return_address)
{
    fw_registers caller = *now;
    caller.pc = return_address;
    caller.value[FW_X86_64_RSP] += 8;
    push(shadow, &caller, sp_of(now));
}

void shadow_advance(struct shadow *shadow, const fw_registers *now, uint64_t top)
{
    const fw_registers *last = &shadow->last;
    /* vfork pops its return address and stays where it is, so sp alone does not tell. */
    bool jumped = !is_next_instruction(now->pc, last->pc);
    while (shadow->depth > 0) {
        const struct shadow_frame *frame = &shadow->frames[shadow->depth - 1];
        if (sp_of(now) <= frame->slot || !(jumped || now->pc == frame->registers.pc))
            break;
        shadow->depth--;
    }
    if (sp_of(now) == sp_of(last) - 8 && is_next_instruction(top, last->pc))
        push_call(shadow, now, top);
    shadow->last = *now;
}

void shadow_enter_handler(struct shadow *shadow, const fw_registers *now, uint64_t top)
{
    push(shadow, &shadow->last, sp_of(now) + 8);
    push_call(shadow, now, top);
    shadow->last = *now;
}

void shadow_adopt(struct shadow *shadow, fw_cursor cursor)
{
    int count = 0;
    for (fw_cursor copy = cursor; fw_cursor_step(&copy);)
        count++;
    shadow->depth = count;
    while (fw_cursor_step(&cursor)) {
        struct shadow_frame *frame = &shadow->frames[--count];
        *frame = (struct shadow_frame){{.pc = fw_cursor_pc(&cursor)}, UINT64_MAX};
        frame->registers.value[FW_X86_64_RSP] = fw_cursor_sp(&cursor);
    }
}

/* A walk may say that it does not know a register, but only past code without a table. */
static bool registers_agree(const fw_registers *truth, const fw_cursor *cursor, bool guessed)
{
    for (size_t i = 0; i < sizeof callee_saved / sizeof *callee_saved && truth->known; i++) {
        uint64_t value;
        if (fw_cursor_register(cursor, callee_saved[i], &value)
                ? value != truth->value[callee_saved[i]]
                : !guessed)
            return false;
    }
    return true;
}

static const char *find_difference(const struct shadow *shadow, fw_cursor *cursor)
{
    const char *minor = NULL;
    bool guessed = false;
    for (int i = shadow->depth - 1; i >= 0; i--) {
        const fw_registers *truth = &shadow->frames[i].registers;
        if (!fw_cursor_step(cursor))
            return fw_cursor_end(cursor) == FW_END_OUTERMOST ? "falsely-whole" : "short";
        if (fw_cursor_pc(cursor) != truth->pc || fw_cursor_sp(cursor) != sp_of(truth))
            return "wrong";
        guessed |= fw_cursor_found_by(cursor) >= FW_FOUND_BY_CODE;
        if (!registers_agree(truth, cursor, guessed))
            minor = "register";
    }
    if (fw_cursor_step(cursor))
        return "wrong";
    return fw_cursor_end(cursor) == FW_END_OUTERMOST ? minor : "short";
}

void shadow_compare(const struct shadow *shadow, fw_cursor cursor)
{
    uint64_t pc = fw_cursor_pc(&cursor);
    const char *difference = find_difference(shadow, &cursor);
    comparisons++;
    if (difference)
        shadow_complain(pc, difference);
}

void shadow_complain(uint64_t pc, const char *kind)
{
    for (uint64_t i = 0; i < MAX_COMPLAINTS; i++) {
        struct complaint *entry = &complaints[(pc * 31 + i) % MAX_COMPLAINTS];
        if (entry->count == 0 || (entry->pc == pc && entry->kind == kind)) {
            *entry = (struct complaint){pc, kind, entry->count + 1};
            return;
        }
    }
    abort();
}

void shadow_report(int process)
{
    printf("steps %lu\n", comparisons);
    for (const struct complaint *entry = complaints; entry < complaints + MAX_COMPLAINTS; entry++) {
        if (entry->count)
            printf("complaint %s %" PRIx64 " %lu\n", entry->kind, entry->pc, entry->count);
    }
    char line[4200];
    snprintf(line, sizeof line, "/proc/%d/maps", process);
    FILE *maps = fopen(line, "r");
    if (!maps)
        abort();
    while (fgets(line, sizeof line, maps))
        printf("map %s", line);
    fclose(maps);
    fflush(stdout);
}
