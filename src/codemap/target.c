#include "codemap/target.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/vector.h"
#include "codemap/file_module.h"

enum { MAX_COPIED_MODULE_SIZE = 1 << 30, DEFAULT_ADDRESS_BITS = 48 };

struct target_module {
    struct file_module file;
    struct bytes contents;
    bool is_copy; /* from the target's memory; else a mapped file */
};

struct fw_target {
    const struct arch *arch;
    struct memory memory;
    uint64_t address_mask;
    VECTOR(struct target_module) modules; /* sorted, and apart from each other */
    struct remote_registry registry;
};

fw_status fw_target_create(const fw_target_options *options, fw_target **target, fw_error *error)
{
    fw_target_options settings;
    *target = NULL;
    TRY(options_copy(options, &settings, sizeof settings, error));
    const struct arch *arch = arch_by_id(settings.arch);
    if (!arch)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "unknown architecture %d", (int)settings.arch);
    if (!settings.read)
        return FAIL(error, FW_ERROR_ARGUMENT, "a target needs a `read` function");
    unsigned bits = settings.address_bits ?: DEFAULT_ADDRESS_BITS;
    if (bits < 32 || bits > 64)
        return FAIL(error, FW_ERROR_ARGUMENT, "`address_bits` is not between 32 and 64");
    *target = malloc(sizeof **target);
    if (!*target)
        return FAIL_MEMORY(error);
    **target = (fw_target){.arch = arch,
                           .memory = {settings.read, settings.context},
                           .address_mask = UINT64_MAX >> (arch->signs_returns ? 64 - bits : 0)};
    remote_registry_init(&(*target)->registry, (*target)->memory);
    return FW_OK;
}

static void release(struct target_module *module)
{
    file_module_deinit(&module->file);
    if (module->is_copy)
        free((void *)module->contents.data);
    else
        file_unmap(module->contents);
}

void fw_target_destroy(fw_target *target)
{
    if (!target)
        return;
    for (size_t i = 0; i < target->modules.count; i++)
        release(&target->modules.items[i]);
    vector_deinit(&target->modules);
    remote_registry_deinit(&target->registry);
    free(target);
}

static bool is_read_only_load(const struct elf_segment *segment)
{
    return segment->type == PT_LOAD && !(segment->flags & PF_W);
}

/* Rebuilds as much of a module's file as its read-only segments hold. */
static fw_status copy_from_memory(const fw_target *target, const char *name, uint64_t address,
                                  struct bytes *contents, fw_error *error)
{
    uint8_t page[MIN_PAGE_SIZE];
    struct elf_image image;
    struct fault fault;
    if (!memory_read(&target->memory, address, page, sizeof page))
        return FAIL(error, FW_ERROR_SYSTEM, "%s: its first page cannot be read", name);
    if (!elf_parse((struct bytes){page, sizeof page}, &image, &fault))
        return FAIL_AT(error, fault.offset, "%s: %s", name, fault.cause);
    elf_place(&image, address);

    uint64_t size = sizeof page;
    for (size_t i = 0; i < elf_segment_count(&image); i++) {
        struct elf_segment segment = elf_segment(&image, i);
        if (is_read_only_load(&segment))
            size = MAX(size, MIN(segment.offset, UINT32_MAX) + MIN(segment.file_size, UINT32_MAX));
    }
    if (size > MAX_COPIED_MODULE_SIZE)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: it is over 1 GB; give its file", name);
    uint8_t *copy = calloc((size_t)size, 1);
    if (!copy)
        return FAIL_MEMORY(error);
    *contents = (struct bytes){copy, (size_t)size};
    memcpy(copy, page, sizeof page);
    for (size_t i = 0; i < elf_segment_count(&image); i++) {
        struct elf_segment segment = elf_segment(&image, i);
        if (is_read_only_load(&segment) && segment.file_size > 0 &&
            !memory_read(&target->memory, segment.address, copy + segment.offset,
                         (size_t)segment.file_size))
            return FAIL(error, FW_ERROR_SYSTEM, "%s: its segment at 0x%" PRIx64 " cannot be read",
                        name, segment.address);
    }
    return FW_OK;
}

/* A target that lacks the build ID's page gives no reason to doubt the file. */
static bool build_id_agrees(const fw_target *target, const struct elf_image *image,
                            uint64_t address)
{
    struct bytes id = elf_build_id(image);
    uint8_t loaded[MAX_BUILD_ID_SIZE];
    if (id.size == 0 || id.data - image->file.data >= MIN_PAGE_SIZE)
        return true;
    uint64_t id_address = address + (uint64_t)(id.data - image->file.data);
    return !memory_read(&target->memory, id_address, loaded, id.size) ||
           bytes_equal(id, (struct bytes){loaded, id.size});
}

static fw_status open_module(const fw_target *target, const char *name, uint64_t address,
                             struct target_module *module, fw_error *error)
{
    struct elf_image image;
    struct fault fault;
    if (!elf_parse(module->contents, &image, &fault))
        return FAIL_AT(error, fault.offset, "%s: %s", name, fault.cause);
    if (image.machine != target->arch->elf_machine ||
        image.address_size != target->arch->address_size)
        return FAIL(error, FW_ERROR_MISMATCH, "%s: it is for another architecture", name);
    if (!elf_place(&image, address))
        return FAIL(error, FW_ERROR_FORMAT, "%s: it has no loadable segment", name);
    if (!build_id_agrees(target, &image, address))
        return FAIL(error, FW_ERROR_MISMATCH, "%s: its build ID is not that of the target's module",
                    name);
    return file_module_init(&module->file, &image) ? FW_OK : FAIL_MEMORY(error);
}

void target_remove_modules(fw_target *target, uint64_t start, uint64_t end)
{
    struct target_module *modules = target->modules.items;
    size_t first = vector_upper_bound(&target->modules, file.module.end, start);
    size_t last = first;
    for (; last < target->modules.count && modules[last].file.module.start < end; last++) {
        remote_registry_remove_module(&target->registry, &modules[last].file.module);
        release(&modules[last]);
    }
    if (last > first)
        vector_splice(&target->modules, first, last - first, 0);
}

/* There is room for one more. */
static void insert(fw_target *target, const struct target_module *added)
{
    const struct module *module = &added->file.module;
    target_remove_modules(target, module->start, module->end);
    size_t index = vector_upper_bound(&target->modules, file.module.end, module->start);
    vector_splice(&target->modules, index, 0, 1);
    target->modules.items[index] = *added;
    remote_registry_add_module(&target->registry, module);
}

fw_status fw_target_add_module(fw_target *target, const char *path, uint64_t address,
                               fw_error *error)
{
    if (!vector_reserve(&target->modules, target->modules.count + 1))
        return FAIL_MEMORY(error);
    char nameless[48];
    snprintf(nameless, sizeof nameless, "the module at 0x%" PRIx64, address);
    struct target_module module = {.is_copy = !path};
    fw_status status = path ? file_map(path, &module.contents, error)
                            : copy_from_memory(target, nameless, address, &module.contents, error);
    status = status ?: open_module(target, path ?: nameless, address, &module, error);
    if (status == FW_OK)
        insert(target, &module);
    else
        release(&module);
    return status;
}

bool target_add_headers(fw_target *target, uint64_t address)
{
    uint8_t *page = malloc(MIN_PAGE_SIZE);
    struct target_module module = {.contents = {page, MIN_PAGE_SIZE}, .is_copy = true};
    bool is_open = page && vector_reserve(&target->modules, target->modules.count + 1) &&
                   memory_read(&target->memory, address, page, MIN_PAGE_SIZE) &&
                   open_module(target, "", address, &module, NULL) == FW_OK;
    module.file.module.has_corrupt_header = false; /* it is only out of reach */
    if (is_open)
        insert(target, &module);
    else
        release(&module);
    return is_open;
}

const struct arch *target_arch(const fw_target *target)
{
    return target->arch;
}

struct remote_registry *target_registry(const fw_target *target)
{
    return (struct remote_registry *)&target->registry;
}

uint64_t target_address_mask(const fw_target *target)
{
    return target->address_mask;
}

const struct module *target_find_module(const fw_target *target, uint64_t address)
{
    size_t count = vector_upper_bound(&target->modules, file.module.start, address);
    const struct module *module = count > 0 ? &target->modules.items[count - 1].file.module : NULL;
    return module && module_contains(module, address) ? module : NULL;
}

bool target_read(void *context, uint64_t address, void *buffer, size_t size)
{
    const fw_target *target = context;
    if (memory_read(&target->memory, address, buffer, size))
        return true;
    const struct module *module = target_find_module(target, address);
    struct elf_segment segment;
    struct bytes bytes;
    if (!module || !elf_load_segment_at(&module->image, address, &segment) ||
        !is_read_only_load(&segment) ||
        !bytes_slice(elf_bytes_at(&module->image, address), 0, size, &bytes))
        return false;
    memcpy(buffer, bytes.data, size);
    return true;
}
