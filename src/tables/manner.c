#include "tables/manner.h"

#include "tables/instruction.h"

static bool takes_frame_down(struct cfi_instruction in)
{
    return in.action == CFI_RESTORE || in.action == CFI_RESTORE_STATE ||
           (in.action == CFI_SET_CFA_OFFSET && in.operand == 0) ||
           (in.action == CFI_SET_CFA && in.column == FW_AARCH64_SP && in.operand == 0);
}

enum fde_manner aarch64_fde_manner(const struct cfi_section *section, const struct fde *fde)
{
    struct reader reader = reader_between(section->bytes, fde->program, fde->end);
    bool has_frame = false;
    while (reader_left(&reader) > 0 && !fde->cie.is_signal_frame) {
        struct cfi_instruction in = cfi_decode(section, fde, &reader);
        if (in.action == CFI_INVALID || reader.failed || takes_frame_down(in))
            return FDE_EXACT;
        if (in.action == CFI_SAVE && in.column == FW_AARCH64_LR && in.kind == SAVED_UNDEFINED)
            return FDE_OUTERMOST;
        if (in.action == CFI_SAVE && in.column == 0)
            return FDE_DOUBTFUL;
        has_frame |= in.action == CFI_SAVE || in.action >= CFI_SET_CFA;
    }
    return has_frame ? FDE_LOOSE : FDE_EXACT;
}
