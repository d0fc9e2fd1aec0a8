/* emulate ROOT PROGRAM: runs a program in Unicorn, from the dynamic linker's first instruction to
 * its exit, and compares a walk at each instruction with a shadow stack. That is kept without any
 * unwind table or decoder: a call is a jump that leaves the next address in the link register. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "guest.h"

enum { MAX_DEPTH = 1024, MAX_COMPLAINTS = 1 << 16, THUMB_BIT = 1 << 5, WHOLE_WALK_PERIOD = 101 };

enum verdict { RIGHT, SHORT, WRONG };

struct shadow_frame {
    fw_registers registers; /* as the callee has to leave them */
    /* A walk that comes here with these registers is right from here on. */
    uint64_t proven_with;
};

static struct guest guest;
static unsigned sp_number, link_number;
static uint64_t preserved;
static struct shadow_frame frames[MAX_DEPTH]; /* the outermost first */
static int depth;
static uint64_t next_address, counts[WRONG + 1], steps;

static struct complaint {
    uint64_t pc, count;
    enum verdict verdict;
    int level; /* of the frame that was not found, from 1 */
    const char *cause;
} complaints[MAX_COMPLAINTS];

static void follow(const fw_registers *now)
{
    uint64_t sp = now->value[sp_number];
    if (now->pc == next_address)
        return;
    if ((uint32_t)now->value[link_number] / 2 == next_address / 2 && steps > 0) {
        if (depth == MAX_DEPTH)
            errx(1, "the stack is too deep");
        frames[depth] = (struct shadow_frame){*now, 0};
        frames[depth++].registers.pc = next_address;
    } else if (depth > 0 && sp > frames[depth - 1].registers.value[sp_number]) {
        while (depth > 0 && sp >= frames[depth - 1].registers.value[sp_number])
            depth--; /* longjmp, or a throw */
    } else if (depth > 0 && now->pc == frames[depth - 1].registers.pc &&
               sp == frames[depth - 1].registers.value[sp_number]) {
        depth--;
    }
}

/* The CPSR's bits for the IT block that holds `pc`. Unicorn reports no instruction that is skipped.
 */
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

/* Those that the walk knows, with a bit for the frame itself; 0 if one is wrong. */
static uint64_t agreeing_registers(const fw_registers *truth, const fw_cursor *cursor)
{
    uint64_t known = 1;
    for (uint64_t left = preserved, value; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        if (!fw_cursor_register(cursor, number, &value))
            continue;
        if (value != truth->value[number])
            return 0;
        known |= (uint64_t)1 << number;
    }
    return known;
}

static struct complaint compare(fw_cursor *cursor, bool trusts_proofs)
{
    uint64_t first_known = 0;
    int level = 1;
    for (; level <= depth; level++) {
        const struct shadow_frame *frame = &frames[depth - level];
        if (!fw_cursor_step(cursor))
            return (struct complaint){.verdict =
                                          fw_cursor_end(cursor) == FW_END_OUTERMOST ? WRONG : SHORT,
                                      .level = level,
                                      .cause = fw_walk_end_text(fw_cursor_end(cursor))};
        if (fw_cursor_pc(cursor) != frame->registers.pc ||
            fw_cursor_sp(cursor) != frame->registers.value[sp_number])
            return (struct complaint){.verdict = WRONG, .level = level, .cause = "another frame"};
        uint64_t known = agreeing_registers(&frame->registers, cursor);
        if (known == 0)
            return (struct complaint){.verdict = WRONG, .level = level, .cause = "a register"};
        first_known = first_known ?: known;
        if (trusts_proofs && frame->proven_with && !(frame->proven_with & ~known))
            break;
    }
    if (level > depth && fw_cursor_step(cursor))
        return (struct complaint){.verdict = WRONG, .level = level, .cause = "a frame too many"};
    if (level > depth && fw_cursor_end(cursor) != FW_END_OUTERMOST)
        return (struct complaint){
            .verdict = SHORT, .level = level, .cause = fw_walk_end_text(fw_cursor_end(cursor))};
    if (depth > 0 && level > 1)
        frames[depth - 1].proven_with = first_known;
    return (struct complaint){.verdict = RIGHT};
}

/* One that was not about the first frame is laid at the frame that could not be left. */
static void complain(uint64_t pc, struct complaint complaint)
{
    complaint.pc = complaint.level > 1 ? frames[depth - complaint.level + 1].registers.pc : pc;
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

    fw_cursor cursor;
    fw_cursor_init_target(&cursor, guest.target, &registers, 0);
    struct complaint complaint = compare(&cursor, ++steps % WHOLE_WALK_PERIOD != 0);
    counts[complaint.verdict]++;
    if (complaint.verdict != RIGHT)
        complain(pc, complaint);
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
    if (count != 3)
        errx(2, "usage: emulate ROOT PROGRAM");
    guest_load(&guest, arguments[1], arguments[2]);
    sp_number = guest.is_arm ? FW_ARM_SP : FW_AARCH64_SP;
    link_number = guest.is_arm ? FW_ARM_LR : FW_AARCH64_LR;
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
