/* emulate [--from-start] ROOT PROGRAM [ARG...]: runs a program in Unicorn, and compares a walk with
 * a shadow stack at each instruction from its entry on, or from that of the dynamic linker. The
 * shadow needs no table or decoder: a call is a jump that leaves the next address in lr. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "guest.h"

enum { MAX_DEPTH = 1024, MAX_COMPLAINTS = 1 << 16, THUMB_BIT = 1 << 5, WHOLE_WALK_PERIOD = 101 };

enum { MAX_BRANCH_IN_TRANSFER = 64 }; /* longjmp skips the registers of a missing coprocessor */

enum verdict { RIGHT, SHORT, WRONG };

struct shadow_frame {
    fw_registers registers; /* as the callee has to leave them */
    /* A walk that comes here with registers of this hash is right from here on. */
    uint64_t proven_with;
    /* Where a walk has had a wrong register here. A callee that never returns saves none. */
    uint64_t wrong_at;
};

static struct guest guest;
static unsigned sp_number, link_number;
static uint64_t preserved;
static struct shadow_frame frames[MAX_DEPTH]; /* the outermost first */
static int depth;
static bool is_comparing;
static uint64_t next_address, promised_target, counts[WRONG + 1], steps;

static struct complaint {
    uint64_t pc, count; /* of the frame that was not left rightly */
    enum verdict verdict;
    int level; /* of that frame, from 1 */
    const char *cause;
} complaints[MAX_COMPLAINTS];

static void complain(struct complaint complaint)
{
    for (uint64_t i = 0; i < MAX_COMPLAINTS; i++) {
        struct complaint *entry = &complaints[(complaint.pc * 31 + i) % MAX_COMPLAINTS];
        if (entry->count == 0 || (entry->pc == complaint.pc && entry->cause == complaint.cause &&
                                  entry->verdict == complaint.verdict)) {
            complaint.count = entry->count + 1;
            *entry = complaint;
            return;
        }
    }
    errx(1, "too many complaints");
}

/* Of a walk that has been counted as right. */
static void take_back(uint64_t pc, const char *cause)
{
    counts[RIGHT]--;
    counts[WRONG]++;
    complain((struct complaint){.pc = pc, .verdict = WRONG, .cause = cause});
}

/* The frames that longjmp or a throw has yet to leave, though it has moved sp. */
static int depth_at(uint64_t sp)
{
    int live = depth;
    if (live > 0 && sp > frames[live - 1].registers.value[sp_number]) {
        while (live > 0 && sp >= frames[live - 1].registers.value[sp_number])
            live--;
    }
    return live;
}

static void follow(const fw_registers *now)
{
    uint64_t sp = now->value[sp_number];
    if (now->pc == next_address)
        return;
    if ((uint32_t)now->value[link_number] / 2 == next_address / 2 && next_address != 0) {
        if (depth == MAX_DEPTH)
            errx(1, "the stack is too deep");
        frames[depth] = (struct shadow_frame){.registers = *now};
        frames[depth++].registers.pc = next_address;
    } else if (depth_at(sp) < depth) {
        if (now->pc - next_address < MAX_BRANCH_IN_TRANSFER)
            return;
        if (promised_target != 0 && promised_target != now->pc)
            take_back(next_address, "another target");
        promised_target = 0;
        depth = depth_at(sp);
        for (int i = 0; i < depth; i++)
            frames[i].wrong_at = 0;
    } else if (depth > 0 && now->pc == frames[depth - 1].registers.pc &&
               sp == frames[depth - 1].registers.value[sp_number]) {
        if (frames[--depth].wrong_at)
            take_back(frames[depth].wrong_at, "a register");
    }
}

/* The CPSR's bits for the IT block that holds `pc`. Unicorn reports no skipped instruction. */
static uint64_t block_state(uint64_t pc)
{
    static uint64_t at;
    static unsigned state;
    for (; state != 0 && at != pc; state = state % 8 ? (state & 0xe0) | (state << 1 & 0x1f) : 0)
        at += *(uint16_t *)guest_at(&guest, at, 2) >= 0xe800 ? 4 : 2;
    uint64_t bits = (state >> 2) << 10 | (state & 3) << 25;
    unsigned instruction = *(uint16_t *)guest_at(&guest, pc, 2);
    if (instruction >> 8 == 0xbf && instruction % 16 != 0) {
        at = pc + 2;
        state = instruction & 0xff;
    }
    return bits;
}

/* Returns a hash of the registers that the walk knows. */
static uint64_t check_registers(struct shadow_frame *frame, const fw_cursor *cursor,
                                uint64_t callee)
{
    uint64_t hash = 1;
    for (uint64_t left = preserved, value; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        if (!fw_cursor_register(cursor, number, &value))
            continue;
        if (value != frame->registers.value[number] && frame->wrong_at == 0)
            frame->wrong_at = callee;
        hash = hash_add(hash + number, value);
    }
    return hash;
}

static struct complaint ended(const fw_cursor *cursor, uint64_t pc, int level)
{
    fw_walk_end end = fw_cursor_end(cursor);
    return (struct complaint){pc, 0, end == FW_END_OUTERMOST ? WRONG : SHORT, level,
                              fw_walk_end_text(end)};
}

static struct complaint compare(fw_cursor *cursor, bool trusts_proofs)
{
    uint64_t pc = fw_cursor_pc(cursor);
    uint64_t first_known = 0;
    int live = depth_at(fw_cursor_sp(cursor));
    if (live < depth) { /* then its caller is where it will jump */
        if (!fw_cursor_step(cursor))
            return ended(cursor, pc, 0);
        promised_target = fw_cursor_pc(cursor);
        live = depth_at(fw_cursor_sp(cursor));
    }
    bool has_exact_sp = true;
    int level = 1;
    for (; level <= live; level++) {
        struct shadow_frame *frame = &frames[live - level];
        pc = fw_cursor_pc(cursor);
        if (!fw_cursor_step(cursor))
            return ended(cursor, pc, level);
        /* A frame record of AArch64 does not tell where its frame ends. */
        has_exact_sp &= fw_cursor_found_by(cursor) != FW_FOUND_BY_FRAME_POINTER;
        if (fw_cursor_pc(cursor) != frame->registers.pc ||
            (has_exact_sp && fw_cursor_sp(cursor) != frame->registers.value[sp_number]))
            return (struct complaint){pc, 0, WRONG, level, "another frame"};
        uint64_t known = check_registers(frame, cursor, pc);
        first_known = level == 1 ? known : first_known;
        if (trusts_proofs && frame->proven_with == known)
            break;
    }
    pc = fw_cursor_pc(cursor);
    if (level > live && fw_cursor_step(cursor))
        return (struct complaint){pc, 0, WRONG, level, "a frame too many"};
    if (level > live && fw_cursor_end(cursor) != FW_END_OUTERMOST)
        return ended(cursor, pc, level);
    if (live > 0)
        frames[live - 1].proven_with = first_known;
    return (struct complaint){.verdict = RIGHT};
}

static void at_instruction(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    (void)engine;
    (void)context;
    fw_registers registers;
    guest_registers(&guest, &registers);
    registers.pc = pc;
    if (guest.is_arm && (registers.value[FW_ARM_CPSR] & THUMB_BIT))
        registers.value[FW_ARM_CPSR] =
            (registers.value[FW_ARM_CPSR] & ~0x600fc00) | block_state(pc);
    follow(&registers);
    next_address = pc + size;
    is_comparing |= pc == (guest.program_entry & ~(uint64_t)1);
    if (!is_comparing)
        return;

    fw_cursor cursor;
    fw_cursor_init_target(&cursor, guest.target, &registers, 0);
    struct complaint complaint = compare(&cursor, ++steps % WHOLE_WALK_PERIOD != 0);
    counts[complaint.verdict]++;
    if (complaint.verdict != RIGHT)
        complain(complaint);
}

static void report(const struct complaint *complaint)
{
    for (unsigned i = 0; i < guest.module_count; i++) {
        const struct guest_module *module = &guest.modules[i];
        if (complaint->pc >= module->start && complaint->pc < module->end)
            printf("%s\t%" PRIu64 "\t%s\t0x%" PRIx64 "\t%s\t%s\n",
                   complaint->verdict == WRONG ? "wrong" : "short", complaint->count, module->path,
                   complaint->pc - module->bias, complaint->level > 1 ? "caller" : "top",
                   complaint->cause);
    }
}

int main(int count, char **arguments)
{
    uc_hook hook;
    is_comparing = count > 1 && strcmp(arguments[1], "--from-start") == 0;
    if (count < 3 + is_comparing)
        errx(2, "usage: emulate [--from-start] ROOT PROGRAM [ARG...]");
    guest_load(&guest, arguments[1 + is_comparing], arguments + 2 + is_comparing);
    sp_number = guest.is_arm ? (unsigned)FW_ARM_SP : FW_AARCH64_SP;
    link_number = guest.is_arm ? (unsigned)FW_ARM_LR : FW_AARCH64_LR;
    preserved = guest.is_arm ? 0xff0 : 0x3ff80000;
    uc_hook_add(guest.engine, &hook, UC_HOOK_CODE, at_instruction, NULL, 1, 0);
    guest_run(&guest);
    printf("%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", counts[RIGHT], counts[SHORT], counts[WRONG]);
    for (size_t i = 0; i < MAX_COMPLAINTS; i++) {
        if (complaints[i].count)
            report(&complaints[i]);
    }
    return guest.exit_status;
}
