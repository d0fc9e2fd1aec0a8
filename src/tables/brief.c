/* A walk with an empty cache spends most of its time running these programs. This keeps the state
 * in registers, and knows the few instructions that make up nearly all of them. */
#include "tables/brief.h"

/* Places are in words below the CFA, and 0 if the register is not saved. */
struct state {
    uint64_t cfa_register, cfa_offset;
    uint64_t fp_place, return_place;
};

enum { NO_CFA = FW_REGISTER_COUNT, MAX_PLACE = 1 << 20 };

struct run {
    unsigned fp, sp;
    const struct cie *cie;
    uint64_t distance; /* from the location to the wanted address */
    bool has_arrived;
    bool has_remembered;
    struct state now, remembered;
};

static ALWAYS_INLINE void advance(struct run *run, uint64_t delta)
{
    run->has_arrived = __builtin_sub_overflow(run->distance, delta, &run->distance);
}

static ALWAYS_INLINE bool save(struct run *run, unsigned column, uint64_t place)
{
    run->now.fp_place = column == run->fp ? place : run->now.fp_place;
    run->now.return_place = column == run->cie->return_column ? place : run->now.return_place;
    return place - 1 < MAX_PLACE && column != run->sp;
}

static ALWAYS_INLINE bool run_rarer(struct run *run, struct reader *reader, uint8_t opcode)
{
    if (opcode == DW_CFA_advance_loc1 || opcode == DW_CFA_advance_loc2) {
        advance(run, opcode == DW_CFA_advance_loc1 ? read_u8(reader) : read_u16(reader));
    } else if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_register) {
        run->now.cfa_register = read_uleb(reader);
        run->now.cfa_offset = opcode == DW_CFA_def_cfa ? read_uleb(reader) : run->now.cfa_offset;
    } else if (opcode == DW_CFA_remember_state && !run->has_remembered) {
        run->remembered = run->now;
        run->has_remembered = true;
    } else if (opcode == DW_CFA_restore_state && run->has_remembered) {
        run->now = run->remembered;
        run->has_remembered = false;
    } else if (opcode == (DW_CFA_restore | run->fp)) {
        run->now.fp_place = 0; /* as the CIE has it */
    } else if ((opcode & ~DW_CFA_OPERAND_MASK) == DW_CFA_restore) {
        return (opcode & DW_CFA_OPERAND_MASK) != run->cie->return_column;
    } else {
        return opcode == DW_CFA_nop;
    }
    return true;
}

/* A push is three instructions in five bytes: DW_CFA_advance_loc, DW_CFA_def_cfa_offset and
 * DW_CFA_offset. Stops at anything else, and before the wanted address is passed. */
static ALWAYS_INLINE bool run_pushes(struct run *run, struct reader *reader)
{
    const uint64_t mask = 0x80c080ffc0;
    const uint64_t push =
        DW_CFA_advance_loc | DW_CFA_def_cfa_offset << 8 | (uint64_t)DW_CFA_offset << 24;
    while (reader_left(reader) >= sizeof(uint64_t)) {
        struct reader ahead = *reader;
        uint64_t bytes = read_u64(&ahead);
        uint64_t delta = bytes & DW_CFA_OPERAND_MASK;
        if ((bytes & mask) != push || delta > run->distance)
            break;
        run->distance -= delta;
        run->now.cfa_offset = (uint8_t)(bytes >> 16);
        if (UNLIKELY(!save(run, (bytes >> 24) & DW_CFA_OPERAND_MASK, (uint8_t)(bytes >> 32))))
            return false;
        reader->offset += 5;
    }
    return true;
}

static ALWAYS_INLINE bool run_program(struct run *run, struct reader reader)
{
    if (!run_pushes(run, &reader))
        return false;
    while (reader_left(&reader) > 0 && !run->has_arrived) {
        uint8_t opcode = read_u8(&reader);
        uint8_t embedded = opcode & DW_CFA_OPERAND_MASK;
        if (opcode - embedded == DW_CFA_advance_loc) {
            advance(run, embedded);
        } else if (opcode == DW_CFA_def_cfa_offset) {
            run->now.cfa_offset = read_uleb(&reader);
        } else if (opcode - embedded == DW_CFA_offset) {
            if (UNLIKELY(!save(run, embedded, read_uleb(&reader))))
                return false;
        } else if (UNLIKELY(!run_rarer(run, &reader, opcode))) {
            return false;
        }
    }
    return !reader.failed;
}

/* The usual CIE has seven bytes: DW_CFA_def_cfa, DW_CFA_offset for the return address, padding. */
static ALWAYS_INLINE bool run_cie(struct run *run, const struct cfi_section *section)
{
    const struct cie *cie = run->cie;
    const uint64_t mask = 0xffff80ff8080ff;
    struct reader ahead = reader_between(section->bytes, cie->program, section->bytes.size);
    uint64_t bytes = read_u64(&ahead);
    if (UNLIKELY(cie->end - cie->program != 7 ||
                 (bytes & mask) !=
                     (DW_CFA_def_cfa | (uint64_t)(DW_CFA_offset | cie->return_column) << 24)))
        return run_program(run, reader_between(section->bytes, cie->program, cie->end));
    run->now.cfa_register = (uint8_t)(bytes >> 8);
    run->now.cfa_offset = (uint8_t)(bytes >> 16);
    return save(run, cie->return_column, (uint8_t)(bytes >> 32));
}

packed_rule cfi_brief_rule_at(const struct arch *arch, const struct cfi_section *section,
                              const struct fde *fde, uint64_t address)
{
    const struct cie *cie = &fde->cie;
    struct run run = {arch->fp, arch->sp, cie, address - fde->start, .now.cfa_register = NO_CFA};
    if (cie->code_alignment != 1 || cie->data_alignment != -8 ||
        cie->return_column != arch->pc_column || !run_cie(&run, section) || run.now.fp_place != 0 ||
        run.has_remembered || run.has_arrived ||
        !run_program(&run, reader_between(section->bytes, fde->program, fde->end)))
        return rule_pack(RULE_NONE, 0, 0);

    const struct state *now = &run.now;
    bool is_from_fp = now->cfa_register == arch->fp;
    if ((!is_from_fp & (now->cfa_register != arch->sp)) || now->return_place != 1 ||
        now->fp_place == 1 || now->fp_place > RULE_SLOT_MASK + 1 || now->cfa_offset == 0 ||
        (now->cfa_offset & ~(uint64_t)SHORT_SIZE_MASK))
        return rule_pack(RULE_NONE, 0, 0);
    uint64_t slot = now->fp_place - (now->fp_place != 0);
    return rule_pack_short(is_from_fp, (uint32_t)now->cfa_offset, (uint32_t)slot);
}
