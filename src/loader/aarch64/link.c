/* The relocations of ELF for the Arm 64-bit Architecture, section 5.7, that an object can have. */
#include <elf.h>

#include "base/memory.h"
#include "base/writer.h"
#include "loader/link_arch.h"

enum { R_AARCH64_PLT32 = 314, R_AARCH64_GOTPCREL32 = 315, FIRST_TLS = 512, LAST_TLS = 573 };

/* What is computed from the symbol's address and the addend, or from the address of its slot. */
enum origin { ABSOLUTE, FROM_PLACE, PAGE_FROM_PLACE, IN_PAGE, FROM_GOT_PAGE };

enum check { UNCHECKED, SIGNED, UNSIGNED, EITHER };

/* As the lowest bit of an instruction's field: adr and adrp have theirs in two parts. */
enum { SPLIT = 32 };

#define DATA(type, size, needs, origin, check)                                                     \
    {type, {#type, NULL, size, needs}, origin, check, 0, 8 * (size), 0}
#define CODE(type, needs, ...) {type, {#type, NULL, 4, needs}, __VA_ARGS__}

static const struct kind {
    uint16_t type;
    struct relocation_kind common;
    enum origin origin;
    enum check check;
    uint8_t shift, width, low; /* the field has `width` bits of the value, from bit `shift` on */
} kinds[] = {
    CODE(R_AARCH64_CALL26, NEEDS_STUB, FROM_PLACE, SIGNED, 2, 26, 0),
    CODE(R_AARCH64_JUMP26, NEEDS_STUB, FROM_PLACE, SIGNED, 2, 26, 0),
    CODE(R_AARCH64_ADR_PREL_PG_HI21, NEEDS_NEAR_TARGET, PAGE_FROM_PLACE, SIGNED, 12, 21, SPLIT),
    CODE(R_AARCH64_ADD_ABS_LO12_NC, 0, IN_PAGE, UNCHECKED, 0, 12, 10),
    CODE(R_AARCH64_ADR_GOT_PAGE, NEEDS_GOT_SLOT, PAGE_FROM_PLACE, SIGNED, 12, 21, SPLIT),
    CODE(R_AARCH64_LD64_GOT_LO12_NC, NEEDS_GOT_SLOT, IN_PAGE, UNSIGNED, 3, 12, 10),
    DATA(R_AARCH64_ABS64, 8, 0, ABSOLUTE, UNCHECKED),
    DATA(R_AARCH64_PREL32, 4, NEEDS_NEAR_TARGET, FROM_PLACE, SIGNED),
    DATA(R_AARCH64_PREL64, 8, 0, FROM_PLACE, UNCHECKED),
    DATA(R_AARCH64_PREL16, 2, 0, FROM_PLACE, SIGNED),
    DATA(R_AARCH64_ABS32, 4, 0, ABSOLUTE, EITHER),
    DATA(R_AARCH64_ABS16, 2, 0, ABSOLUTE, EITHER),
    DATA(R_AARCH64_PLT32, 4, NEEDS_STUB, FROM_PLACE, SIGNED),
    DATA(R_AARCH64_GOTPCREL32, 4, NEEDS_GOT_SLOT, FROM_PLACE, SIGNED),
    DATA(R_AARCH64_NONE, 0, 0, ABSOLUTE, UNCHECKED),
    CODE(R_AARCH64_LDST8_ABS_LO12_NC, 0, IN_PAGE, UNSIGNED, 0, 12, 10),
    CODE(R_AARCH64_LDST16_ABS_LO12_NC, 0, IN_PAGE, UNSIGNED, 1, 12, 10),
    CODE(R_AARCH64_LDST32_ABS_LO12_NC, 0, IN_PAGE, UNSIGNED, 2, 12, 10),
    CODE(R_AARCH64_LDST64_ABS_LO12_NC, 0, IN_PAGE, UNSIGNED, 3, 12, 10),
    CODE(R_AARCH64_LDST128_ABS_LO12_NC, 0, IN_PAGE, UNSIGNED, 4, 12, 10),
    CODE(R_AARCH64_ADR_PREL_PG_HI21_NC, 0, PAGE_FROM_PLACE, UNCHECKED, 12, 21, SPLIT),
    CODE(R_AARCH64_ADR_PREL_LO21, NEEDS_NEAR_TARGET, FROM_PLACE, SIGNED, 0, 21, SPLIT),
    CODE(R_AARCH64_LD_PREL_LO19, NEEDS_NEAR_TARGET, FROM_PLACE, SIGNED, 2, 19, 5),
    CODE(R_AARCH64_CONDBR19, NEEDS_NEAR_TARGET, FROM_PLACE, SIGNED, 2, 19, 5),
    CODE(R_AARCH64_TSTBR14, NEEDS_NEAR_TARGET, FROM_PLACE, SIGNED, 2, 14, 5),
    CODE(R_AARCH64_GOT_LD_PREL19, NEEDS_GOT_SLOT, FROM_PLACE, SIGNED, 2, 19, 5),
    CODE(R_AARCH64_LD64_GOTPAGE_LO15, NEEDS_GOT_SLOT, FROM_GOT_PAGE, UNSIGNED, 3, 12, 10),
    CODE(R_AARCH64_MOVW_UABS_G0_NC, 0, ABSOLUTE, UNCHECKED, 0, 16, 5),
    CODE(R_AARCH64_MOVW_UABS_G1_NC, 0, ABSOLUTE, UNCHECKED, 16, 16, 5),
    CODE(R_AARCH64_MOVW_UABS_G2_NC, 0, ABSOLUTE, UNCHECKED, 32, 16, 5),
    CODE(R_AARCH64_MOVW_UABS_G3, 0, ABSOLUTE, UNCHECKED, 48, 16, 5),
    CODE(R_AARCH64_MOVW_UABS_G0, 0, ABSOLUTE, UNSIGNED, 0, 16, 5),
    CODE(R_AARCH64_MOVW_UABS_G1, 0, ABSOLUTE, UNSIGNED, 16, 16, 5),
    CODE(R_AARCH64_MOVW_UABS_G2, 0, ABSOLUTE, UNSIGNED, 32, 16, 5),
};

static const struct kind *find_kind(uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].type == type)
            return &kinds[i];
    }
    return NULL;
}

static const struct relocation_kind *kind_of(uint32_t type)
{
    static const struct relocation_kind tls = {"R_AARCH64_TLS", "thread-local storage", 0, 0};
    const struct kind *kind = find_kind(type);
    return kind ? &kind->common : type >= FIRST_TLS && type <= LAST_TLS ? &tls : NULL;
}

static bool fits(const struct kind *kind, uint64_t value)
{
    /* Below this shift, the bits that are dropped are those of the alignment. */
    const unsigned part_shift = 12;
    if (kind->shift < part_shift && value % ((uint64_t)1 << kind->shift) != 0)
        return false;
    if (kind->check == UNCHECKED)
        return true;
    uint64_t limit = (uint64_t)1 << (kind->shift + kind->width);
    return (kind->check != SIGNED && value < limit) ||
           (kind->check != UNSIGNED && value + limit / 2 < limit);
}

static bool store(const struct kind *kind, uint8_t *field, uint64_t target,
                  const struct relocation_values *values)
{
    const uint64_t results[] = {target, target - values->place,
                                page_start(target) - page_start(values->place),
                                target % MIN_PAGE_SIZE, target - page_start(values->got)};
    uint64_t value = results[kind->origin];
    if (!fits(kind, value))
        return false;
    uint64_t mask = kind->width < 64 ? ((uint64_t)1 << kind->width) - 1 : UINT64_MAX;
    uint64_t bits = value >> kind->shift & mask;
    uint64_t word = 0;
    memcpy(&word, field, kind->common.size);
    word = kind->low == SPLIT ? (word & 0x9f00001f) | (bits & 3) << 29 | bits >> 2 << 5
                              : (word & ~(mask << kind->low)) | bits << kind->low;
    memcpy(field, &word, kind->common.size);
    return true;
}

static bool apply(uint32_t type, uint8_t *field, const struct relocation_values *values)
{
    const struct kind *kind = find_kind(type);
    /* In an instruction, an addend would ask for a slot of its own. */
    if (kind->common.needs & NEEDS_GOT_SLOT)
        return (values->addend == 0 || type == R_AARCH64_GOTPCREL32) &&
               store(kind, field, values->slot + values->addend, values);
    return store(kind, field, values->symbol + values->addend, values) ||
           ((kind->common.needs & NEEDS_STUB) && values->stub != 0 &&
            (values->addend == 0 || type == R_AARCH64_PLT32) &&
            store(kind, field, values->stub + values->addend, values));
}

enum { STUB_SIZE = 12, THUNK_SIZE = 32 };

#define BR_X16 0xd61f0200

static void write_stub(uint8_t *code, const uint64_t *slot)
{
    const uint32_t words[] = {0x90000010, 0xf9400210, BR_X16}; /* adrp x16; ldr x16, [x16] */
    struct relocation_values values = {.slot = (uintptr_t)slot, .place = (uintptr_t)code};
    memcpy(code, words, sizeof words);
    apply(R_AARCH64_ADR_GOT_PAGE, code, &values);
    apply(R_AARCH64_LD64_GOT_LO12_NC, code + sizeof words[0], &values);
}

static void write_thunk(uint8_t *code, uint64_t function, uint64_t argument)
{
    struct writer out = writer_of(code, THUNK_SIZE);
    write_u32(&out, 0x58000082); /* ldr x2, argument */
    write_u32(&out, 0x580000b0); /* ldr x16, function */
    write_u32(&out, BR_X16);
    write_u32(&out, 0);
    write_u64(&out, argument);
    write_u64(&out, function);
}

const struct link_arch link_arch_aarch64 = {
    .elf_machine = EM_AARCH64,
    .reach = INT32_MAX,
    .stub_size = STUB_SIZE,
    .thunk_size = THUNK_SIZE,
    .kind_of = kind_of,
    .apply = apply,
    .write_stub = write_stub,
    .write_thunk = write_thunk,
};
