/* The relocations of the x86-64 psABI, section 4.4, that an object file can have. */
#include <elf.h>

#include "base/writer.h"
#include "loader/link_arch.h"
#include "loader/x86_64/macho.h"
#include "object/macho.h"

/* Linux has it on this architecture alone, and any host can read such files. */
enum { X86_64_MAP_32BIT = 0x40 };

#ifndef R_X86_64_CODE_4_GOTPCRELX
#define R_X86_64_CODE_4_GOTPCRELX 43
#endif

/* A value is one of the first less one of the second, plus the addend. */
enum minuend { OF_SYMBOL, OF_SLOT, OF_GOT, OF_SIZE };
enum subtrahend { FROM_ZERO, FROM_PLACE, FROM_GOT };

#define KIND(type, size, needs, ...) [type] = {{#type, NULL, size, needs}, __VA_ARGS__}
#define TLS(type) [type] = {{#type, "thread-local storage", 0, 0}, OF_SYMBOL, FROM_ZERO}

static const struct kind {
    struct relocation_kind common;
    enum minuend minuend;
    enum subtrahend subtrahend;
} kinds[] = {
    KIND(R_X86_64_NONE, 0, 0, OF_SYMBOL, FROM_ZERO),
    KIND(R_X86_64_64, 8, 0, OF_SYMBOL, FROM_ZERO),
    KIND(R_X86_64_32, 4, NEEDS_LOW_ADDRESS | NEEDS_NEAR_TARGET, OF_SYMBOL, FROM_ZERO),
    KIND(R_X86_64_32S, 4, NEEDS_LOW_ADDRESS | NEEDS_NEAR_TARGET, OF_SYMBOL, FROM_ZERO),
    KIND(R_X86_64_PC32, 4, NEEDS_NEAR_TARGET, OF_SYMBOL, FROM_PLACE),
    KIND(R_X86_64_PC64, 8, 0, OF_SYMBOL, FROM_PLACE),
    KIND(R_X86_64_PLT32, 4, NEEDS_STUB, OF_SYMBOL, FROM_PLACE),
    KIND(R_X86_64_PLTOFF64, 8, 0, OF_SYMBOL, FROM_GOT),
    KIND(R_X86_64_GOTOFF64, 8, 0, OF_SYMBOL, FROM_GOT),
    KIND(R_X86_64_GOTPC32, 4, 0, OF_GOT, FROM_PLACE),
    KIND(R_X86_64_GOTPC64, 8, 0, OF_GOT, FROM_PLACE),
    KIND(R_X86_64_GOT32, 4, NEEDS_GOT_SLOT, OF_SLOT, FROM_GOT),
    KIND(R_X86_64_GOT64, 8, NEEDS_GOT_SLOT, OF_SLOT, FROM_GOT),
    KIND(R_X86_64_GOTPLT64, 8, NEEDS_GOT_SLOT, OF_SLOT, FROM_GOT),
    KIND(R_X86_64_GOTPCREL, 4, NEEDS_GOT_SLOT, OF_SLOT, FROM_PLACE),
    KIND(R_X86_64_GOTPCREL64, 8, NEEDS_GOT_SLOT, OF_SLOT, FROM_PLACE),
    KIND(R_X86_64_GOTPCRELX, 4, NEEDS_GOT_SLOT, OF_SLOT, FROM_PLACE),
    KIND(R_X86_64_REX_GOTPCRELX, 4, NEEDS_GOT_SLOT, OF_SLOT, FROM_PLACE),
    KIND(R_X86_64_CODE_4_GOTPCRELX, 4, NEEDS_GOT_SLOT, OF_SLOT, FROM_PLACE),
    KIND(R_X86_64_SIZE32, 4, 0, OF_SIZE, FROM_ZERO),
    KIND(R_X86_64_SIZE64, 8, 0, OF_SIZE, FROM_ZERO),
    TLS(R_X86_64_TLSGD),
    TLS(R_X86_64_TLSLD),
    TLS(R_X86_64_DTPOFF32),
    TLS(R_X86_64_DTPOFF64),
    TLS(R_X86_64_GOTTPOFF),
    TLS(R_X86_64_TPOFF32),
    TLS(R_X86_64_TPOFF64),
    TLS(R_X86_64_GOTPC32_TLSDESC),
    TLS(R_X86_64_TLSDESC_CALL),
};

static const struct relocation_kind *kind_of(uint32_t type)
{
    return type < COUNT_OF(kinds) && kinds[type].common.name ? &kinds[type].common : NULL;
}

static bool apply(uint32_t type, uint8_t *field, const struct relocation_values *values)
{
    const struct kind *kind = &kinds[type];
    const uint64_t minuends[] = {values->symbol, values->slot, values->got, values->symbol_size};
    const uint64_t subtrahends[] = {0, values->place, values->got};
    uint64_t value = minuends[kind->minuend] + values->addend - subtrahends[kind->subtrahend];
    if (type == R_X86_64_PLT32 && values->stub != 0 && value != (uint64_t)(int32_t)value)
        value += values->stub - values->symbol;
    bool is_unsigned = type == R_X86_64_32 || type == R_X86_64_SIZE32;
    if (kind->common.size == 4 &&
        value != (is_unsigned ? (uint32_t)value : (uint64_t)(int32_t)value))
        return false;
    memcpy(field, &value, kind->common.size);
    return true;
}

enum { STUB_SIZE = 8, THUNK_SIZE = 24, INT3 = 0xcc };

static void write_stub(uint8_t *code, const uint64_t *slot)
{
    struct writer out = writer_of(memset(code, INT3, STUB_SIZE), STUB_SIZE);
    write_text(&out, "\xff\x25"); /* jmp [rip + distance] */
    write_u32(&out, (uint32_t)((uintptr_t)slot - (uintptr_t)(code + out.size + sizeof(uint32_t))));
}

static void write_thunk(uint8_t *code, uint64_t function, uint64_t argument)
{
    struct writer out = writer_of(memset(code, INT3, THUNK_SIZE), THUNK_SIZE);
    write_text(&out, "\x48\xba"); /* mov rdx, argument */
    write_u64(&out, argument);
    write_text(&out, "\x48\xb8"); /* mov rax, function */
    write_u64(&out, function);
    write_text(&out, "\xff\xe0"); /* jmp rax */
}

const struct link_arch link_arch_x86_64 = {
    .elf_machine = EM_X86_64,
    .macho_cpu = CPU_TYPE_X86_64,
    .reach = INT32_MAX,
    .low_map_flag = X86_64_MAP_32BIT,
    .stub_size = STUB_SIZE,
    .thunk_size = THUNK_SIZE,
    .relative_types = {R_X86_64_PC32, R_X86_64_PC64},
    .kind_of = kind_of,
    .apply = apply,
    .read_macho_relocations = x86_64_read_macho_relocations,
    .write_stub = write_stub,
    .write_thunk = write_thunk,
};
