#include "guest.h"

#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "object/elf.h"

enum {
    LOWEST = 0x8000,
    HEAP_START = 0xa000000,
    MAPPINGS_START = 0xe000000,
    STACK_TOP = 0x1f000000,
    STRINGS = STACK_TOP + 0x10000,
    MEMORY_SIZE = 0x20000000,
    MAPPING_ALIGNMENT = 0x10000,
    ARM_CAPABILITIES = 0xfb0d6, /* Thumb, VFPv4, NEON, TLS and division */
};

void *guest_at(const struct guest *guest, uint64_t address, uint64_t size)
{
    return address >= LOWEST && address <= MEMORY_SIZE && size <= MEMORY_SIZE - address
               ? guest->memory + address
               : NULL;
}

static bool read_guest(void *guest, uint64_t address, void *buffer, size_t size)
{
    const void *bytes = guest_at(guest, address, size);
    return bytes && memcpy(buffer, bytes, size);
}

uint64_t guest_reserve(struct guest *guest, uint64_t size)
{
    uint64_t start = guest->next_mapping;
    guest->next_mapping += ROUND_UP(size, MAPPING_ALIGNMENT);
    if (guest->next_mapping > STACK_TOP - (8 << 20))
        errx(1, "the guest is out of memory");
    return start;
}

void guest_add_module(struct guest *guest, const char *path, uint64_t bias, uint64_t start,
                      uint64_t end)
{
    fw_error error;
    if (guest->module_count == GUEST_MAX_MODULES)
        errx(1, "too many modules");
    if (fw_target_add_module(guest->target, path, start, &error) != FW_OK)
        errx(1, "%s", error.message);
    guest->modules[guest->module_count++] = (struct guest_module){strdup(path), bias, start, end};
}

static struct elf_image open_image(const char *path)
{
    struct bytes contents;
    struct elf_image image;
    struct fault fault;
    fw_error error;
    if (file_map(path, &contents, &error) != FW_OK || !elf_parse(contents, &image, &fault))
        errx(1, "cannot load %s", path);
    return image;
}

/* Returns its bias. */
static uint64_t load_image(struct guest *guest, const char *path, const struct elf_image *image)
{
    uint64_t start;
    uint64_t end;
    elf_extent(image, &start, &end);
    uint64_t bias = start == 0 ? guest_reserve(guest, end) : 0;
    for (size_t i = 0; i < elf_segment_count(image); i++) {
        struct elf_segment segment = elf_segment(image, i);
        if (segment.type == PT_LOAD)
            memcpy(guest->memory + bias + segment.address, image->file.data + segment.offset,
                   segment.file_size);
    }
    guest_add_module(guest, path, bias, bias + start, bias + end);
    return bias;
}

static void set_register(struct guest *guest, int name, uint64_t value)
{
    if (uc_reg_write(guest->engine, name, &value) != UC_ERR_OK)
        errx(1, "Unicorn has no register %d", name);
}

static void start_engine(struct guest *guest)
{
    fw_target_options options = {.size = sizeof options,
                                 .arch = guest->is_arm ? FW_ARCH_ARM : FW_ARCH_AARCH64,
                                 .read = read_guest,
                                 .context = guest};
    uc_hook hook;
    guest->memory = calloc(MEMORY_SIZE, 1);
    if (!guest->memory || fw_target_create(&options, &guest->target, NULL) != FW_OK ||
        uc_open(guest->is_arm ? UC_ARCH_ARM : UC_ARCH_ARM64, UC_MODE_ARM, &guest->engine) ||
        uc_mem_map_ptr(guest->engine, LOWEST, MEMORY_SIZE - LOWEST, UC_PROT_ALL,
                       guest->memory + LOWEST) ||
        uc_hook_add(guest->engine, &hook, UC_HOOK_INTR, guest_system_call, guest, 1, 0))
        errx(1, "cannot start Unicorn");
    /* Floating point is off at reset. */
    set_register(guest, guest->is_arm ? (int)UC_ARM_REG_C1_C0_2 : UC_ARM64_REG_CPACR_EL1, 0xf00000);
    if (guest->is_arm)
        set_register(guest, UC_ARM_REG_FPEXC, 1 << 30);
}

/* With an empty environment. Returns where the auxiliary vector goes. */
static uint8_t *write_command(struct guest *guest, char *const *command, size_t word_size)
{
    uint8_t *words = guest->memory + STACK_TOP;
    uint64_t count = 0;
    for (uint64_t text = STRINGS; command[count]; text += strlen(command[count++]) + 1) {
        memcpy(guest->memory + text, command[count], strlen(command[count]) + 1);
        memcpy(words + (count + 1) * word_size, &text, word_size);
    }
    memcpy(words, &count, word_size);
    return words + (count + 3) * word_size;
}

void guest_load(struct guest *guest, const char *root, char *const *command)
{
    const char *program = command[0];
    struct elf_image image = open_image(program);
    *guest = (struct guest){.is_arm = image.machine == EM_ARM,
                            .root = root,
                            .next_mapping = MAPPINGS_START,
                            .heap_end = HEAP_START};
    start_engine(guest);
    uint64_t bias = load_image(guest, program, &image);
    uint64_t linker_bias = 0;
    struct elf_segment linker;
    guest->entry = guest->program_entry = bias + image.entry;
    if (elf_find_segment(&image, PT_INTERP, &linker)) {
        char path[4096];
        snprintf(path, sizeof path, "%s%s", root, image.file.data + linker.offset);
        struct elf_image linker_image = open_image(path);
        linker_bias = load_image(guest, path, &linker_image);
        guest->entry = linker_bias + linker_image.entry;
    }

    const uint64_t auxiliary[][2] = {
        {AT_PHDR, guest->modules[0].start + (guest->is_arm ? 52 : 64)},
        {AT_PHNUM, elf_segment_count(&image)},
        {AT_ENTRY, guest->program_entry},
        {AT_BASE, linker_bias},
        {AT_PAGESZ, MIN_PAGE_SIZE},
        {AT_HWCAP, guest->is_arm ? ARM_CAPABILITIES : 3},
        {AT_RANDOM, STRINGS},
    };
    uint8_t *word = write_command(guest, command, image.address_size);
    for (size_t i = 0; i < 2 * COUNT_OF(auxiliary); i++)
        word = mempcpy(word, &auxiliary[i / 2][i % 2], image.address_size);
    set_register(guest, guest->is_arm ? (int)UC_ARM_REG_SP : UC_ARM64_REG_SP, STACK_TOP);
}

void guest_run(struct guest *guest)
{
    guest->exit_status = -1;
    uc_err error = uc_emu_start(guest->engine, guest->entry, 0, 0, 0);
    if (error != UC_ERR_OK || guest->exit_status < 0)
        errx(1, "the guest has stopped: %s", uc_strerror(error));
}

void guest_registers(struct guest *guest, fw_registers *registers)
{
    static const int last_of_arm[] = {UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_PC, UC_ARM_REG_CPSR};
    static const int last_of_aarch64[] = {UC_ARM64_REG_X29, UC_ARM64_REG_X30, UC_ARM64_REG_SP};
    int count = guest->is_arm ? FW_ARM_CPSR + 1 : FW_REGISTER_COUNT;
    int first_named = guest->is_arm ? (int)FW_ARM_SP : FW_AARCH64_FP;
    *registers = (fw_registers){.known = ((uint64_t)1 << count) - 1};
    int names[FW_REGISTER_COUNT];
    void *values[FW_REGISTER_COUNT];
    for (int i = 0; i < count; i++) {
        names[i] = i < first_named
                       ? (guest->is_arm ? (int)UC_ARM_REG_R0 : UC_ARM64_REG_X0) + i
                       : (guest->is_arm ? last_of_arm : last_of_aarch64)[i - first_named];
        values[i] = &registers->value[i];
    }
    uc_reg_read_batch(guest->engine, names, values, count);
}
