/* Reads how far a function that has a frame pointer keeps its sp below it. Its table does not say,
 * because a walk that knows the frame pointer has no need of it. */
#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"

enum { MAX_FUNCTION_SIZE = 1 << 20 };
enum { SP = FW_X86_64_RSP, FP = FW_X86_64_RBP };
enum { ADD = 0, AND = 4, SUB = 5 }; /* extensions of the opcodes that have an immediate */

static bool has_immediate_for_sp(const struct x86_instruction *in, unsigned extension)
{
    return (in->opcode == 0x81 || in->opcode == 0x83) && in->wide && in->rm == SP &&
           in->extension == extension;
}

static bool is_move(const struct x86_instruction *in, unsigned to, unsigned from)
{
    return in->wide && ((in->opcode == 0x89 && in->rm == to && in->reg == from) ||
                        (in->opcode == 0x8b && in->reg == to && in->rm == from));
}

/* By how much it lowers sp; negative if it raises it. */
static int64_t growth_of(const struct x86_instruction *in)
{
    if ((in->opcode >= 0x50 && in->opcode <= 0x57) || in->opcode == 0x68 || in->opcode == 0x6a ||
        (in->opcode == X86_GROUP_5 && in->extension == 6)) /* push */
        return 8;
    if (in->opcode >= 0x58 && in->opcode <= 0x5f) /* pop */
        return -8;
    if (has_immediate_for_sp(in, SUB))
        return in->immediate;
    return has_immediate_for_sp(in, ADD) ? -in->immediate : 0;
}

static bool ends_block(const struct x86_instruction *in)
{
    const uint16_t short_jump = 0xeb, ret = 0xc3;
    return in->opcode == X86_JMP || in->opcode == short_jump || in->opcode == ret ||
           x86_is_indirect_jump(in);
}

static bool ends_prologue(const struct x86_instruction *in)
{
    bool is_branch = (in->opcode & ~0xf) == 0x70 || (in->opcode & ~0xf) == (X86_MAP_0F | 0x80);
    return is_branch || ends_block(in) || x86_is_call(in) || growth_of(in) < 0;
}

/* An epilogue sets sp too, but from the frame pointer. A comparison of sp belongs to a loop that
 * probes a large frame page by page. */
static bool moves_sp_by_a_variable(const struct x86_instruction *in)
{
    const uint16_t sub_from_rm = 0x29, sub_from_reg = 0x2b, mov_to_rm = 0x89, mov_to_reg = 0x8b;
    const uint16_t compare = 0x39;
    bool sets_rm = in->opcode == sub_from_rm || in->opcode == mov_to_rm || in->opcode == compare;
    bool sets_reg = in->opcode == sub_from_reg || in->opcode == mov_to_reg;
    return has_immediate_for_sp(in, AND) ||
           (((sets_rm && in->rm == SP) || (sets_reg && in->reg == SP)) && !is_move(in, SP, FP));
}

/* The pushes and subtractions from `body`, which follows `mov %rsp, %rbp`, up to `pc`. */
struct growth {
    int64_t of_prologue;
    int64_t at_pc; /* with the arguments that are pushed for its call */
};

static struct growth growth_up_to(const struct memory *memory, uint64_t body, uint64_t pc)
{
    struct growth growth = {0};
    bool is_in_prologue = true;
    struct x86_instruction in;
    for (uint64_t at = body; at < pc && x86_decode_at(memory, at, &in); at += in.length) {
        is_in_prologue &= !ends_prologue(&in);
        if (is_in_prologue)
            growth.of_prologue += growth_of(&in);
        /* What follows a jump or a return is reached from elsewhere in the function's body. */
        growth.at_pc = ends_block(&in) ? growth.of_prologue : growth.at_pc + growth_of(&in);
    }
    return growth;
}

struct frame_size x86_frame_size(const struct memory *memory, uint64_t start, uint64_t end,
                                 uint64_t pc)
{
    uint64_t body = 0;
    bool is_fixed = true;
    uint64_t at = start;
    for (struct x86_instruction in;
         at < end && at - start < MAX_FUNCTION_SIZE && x86_decode_at(memory, at, &in);) {
        at += in.length;
        if (body == 0 && is_move(&in, FP, SP))
            body = at;
        is_fixed &= !moves_sp_by_a_variable(&in);
    }
    if (body == 0 || body > pc || at < end)
        return (struct frame_size){0, false};
    struct growth growth = growth_up_to(memory, body, pc);
    if (is_fixed && growth.at_pc >= 0)
        return (struct frame_size){(uint64_t)growth.at_pc, true};
    return (struct frame_size){(uint64_t)growth.of_prologue, false};
}
