#include "tables/rule.h"

static bool size_fits(int64_t size)
{
    return size > 0 && (size & ~(int64_t)RULE_SIZE_MASK) == 0;
}

/* gcc's frames for over-aligned locals beside alloca or stack arguments. */
static packed_rule realigned_rule(const struct arch *arch, const struct cfi_section *section,
                                  const struct row *row)
{
    int64_t cfa_slot;
    int64_t fp_slot;
    if (expression_is_offset_from(section, row->cfa_expression, arch->fp, true, &cfa_slot) &&
        cfa_slot != INT64_MIN && size_fits(-cfa_slot) &&
        row_has(row, arch->fp, SAVED_AT_EXPRESSION) &&
        expression_is_offset_from(section, (uint32_t)row->operand[arch->fp], arch->fp, false,
                                  &fp_slot) &&
        fp_slot == 0)
        return rule_pack(RULE_REALIGNED, (uint32_t)-cfa_slot, 0);
    return rule_pack(RULE_GENERAL, 0, 0);
}

static bool find_fp_slot(const struct arch *arch, const struct row *row, uint32_t *slot)
{
    *slot = 0;
    if (!(row->described & REGISTER_BIT(arch->fp)) || row->kind[arch->fp] == SAVED_SAME)
        return true;
    int32_t offset = row->operand[arch->fp];
    if (row->kind[arch->fp] != SAVED_AT_CFA || offset % 8 != 0 || offset > -16 ||
        offset < -RULE_REACH)
        return false;
    *slot = (uint32_t)(-offset / 8 - 1);
    return true;
}

packed_rule rule_from_row(const struct arch *arch, const struct cfi_section *section,
                          const struct row *row)
{
    const packed_rule general = rule_pack(RULE_GENERAL, 0, 0);
    if (row_has(row, row->return_column, SAVED_UNDEFINED))
        return rule_pack(RULE_OUTERMOST, 0, 0);
    if (row->return_column != arch->pc_column || !row_has(row, row->return_column, SAVED_AT_CFA) ||
        row->operand[row->return_column] != -8 || (row->described & REGISTER_BIT(arch->sp)))
        return general;
    if (row->cfa_kind == CFA_EXPRESSION)
        return realigned_rule(arch, section, row);

    uint32_t slot;
    if (row->cfa_kind != CFA_REGISTER || !size_fits(row->cfa_offset) ||
        !find_fp_slot(arch, row, &slot))
        return general;
    uint32_t size = (uint32_t)row->cfa_offset;
    bool is_from_fp = row->cfa_register == arch->fp;
    if (!is_from_fp && row->cfa_register != arch->sp)
        return general;
    if (size <= SHORT_SIZE_MASK)
        return rule_pack_short(is_from_fp, size, slot);
    return rule_pack(is_from_fp ? RULE_FP : RULE_SP, size, slot);
}
