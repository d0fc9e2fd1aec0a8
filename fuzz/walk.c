/* Walks a target whose one module, and whose stack, are the input. */
#include <elf.h>
#include <stdlib.h>

#include "codemap/target.h"
#include "fuzz.h"
#include "tables/brief.h"
#include "tables/program.h"
#include "tables/rule.h"

enum { BASE = 0x10000, MAX_FDES = 200 };

/* The module's first page can always be read. */
static bool read_input(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct bytes *input = context;
    uint64_t offset = address - BASE;
    if (offset > input->size || size > input->size + MIN_PAGE_SIZE - offset)
        return false;
    memset(buffer, 0, size);
    memcpy(buffer, input->data + offset, MIN(size, input->size - offset));
    return true;
}

static void walk_from(const fw_target *target, uint64_t pc, size_t size)
{
    fw_registers registers = {.pc = pc, .known = pc % 3 ? UINT32_MAX : 0x8000ffff};
    for (uint64_t i = 0; i < FW_REGISTER_COUNT; i++)
        registers.value[i] = BASE + (pc + i) * 8 % size;
    fw_cursor cursor;
    fw_cursor_init_target(&cursor, target, &registers, FW_WALK_FOREIGN_CODE);
    while (fw_cursor_step(&cursor)) {
    }
    if (fw_cursor_end(&cursor) == FW_END_NONE)
        abort();
}

static void compare_brief_rule(const struct cfi_section *section, const struct fde *fde,
                               uint64_t pc)
{
    const struct arch *arch = &arch_x86_64;
    packed_rule brief = cfi_brief_rule_at(arch, section, fde, pc);
    struct row full;
    struct fault fault;
    if (rule_kind(brief) != RULE_NONE && (!cfi_row_at(section, fde, pc, &full, &fault) ||
                                          brief != rule_from_row(arch, section, &full)))
        abort();
}

static void visit_functions(const fw_target *target, const struct cfi_section *section, size_t size)
{
    struct fde fde = {0};
    struct fault fault;
    uint64_t offset = 0;
    for (int i = 0; i < MAX_FDES && cfi_next_fde(section, &offset, &fde, &fault); i++) {
        for (uint64_t eighth = 0; eighth < 8 && fde.size > 0; eighth++) {
            uint64_t pc = fde.start + fde.size / 8 * eighth;
            if (fde_covers(&fde, pc) && target_arch(target) == &arch_x86_64)
                compare_brief_rule(section, &fde, pc);
            walk_from(target, target_arch(target)->has_link ? pc / 4 * 4 : pc, size);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    fw_target_options options = {.size = sizeof options, .read = read_input, .context = &input};
    const struct arch *arch =
        size >= sizeof(Elf32_Ehdr) ? arch_by_machine(data[offsetof(Elf32_Ehdr, e_machine)]) : NULL;
    options.arch = arch ? arch->id : FW_ARCH_NATIVE;
    fw_target *target;
    if (size == 0 || fw_target_create(&options, &target, NULL) != FW_OK)
        return 0;
    fw_target_add_module(target, NULL, BASE, NULL);
    const struct module *module = target_find_module(target, BASE);
    if (module) {
        visit_functions(target, &module->tables[TABLE_EH_FRAME].section, size);
        elf_find_export(&module->image, "main");
    }
    for (size_t i = 0;
         module && i < MIN(module_exidx(module).bytes.size / EXIDX_ENTRY_SIZE, MAX_FDES); i++)
        walk_from(target, exidx_entry_at(module_exidx(module), i).start + size % 64, size);
    for (size_t offset = 0; offset < size; offset += size / 16 + 1)
        walk_from(target, BASE + offset, size);
    fw_target_destroy(target);
    return 0;
}
