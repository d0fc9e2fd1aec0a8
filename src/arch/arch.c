#include "arch/arch.h"

#include "arch/native.h"
#include "base/compiler.h"

static const struct arch *const architectures[] = {&arch_x86_64, &arch_aarch64, &arch_arm};

const struct arch *arch_by_id(fw_arch id)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (architectures[i]->id == id)
            return architectures[i];
    }
    return id == FW_ARCH_NATIVE ? NATIVE_ARCH : NULL;
}

const struct arch *arch_by_machine(unsigned elf_machine)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (architectures[i]->elf_machine == elf_machine)
            return architectures[i];
    }
    return NULL;
}

const struct arch *arch_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (strcmp(architectures[i]->name, name) == 0)
            return architectures[i];
    }
    return NULL;
}
