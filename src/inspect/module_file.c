#include "inspect/module_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "symbols/locate.h"

static bool parse_header(struct header *header, size_t size, uint64_t address)
{
    struct fault fault;
    return elf_parse((struct bytes){header->page, size}, &header->image, &fault) &&
           elf_place(&header->image, address);
}

bool header_in_memory(const struct subject *subject, uint64_t address, struct header *header)
{
    return memory_read(&subject->memory, address, header->page, sizeof header->page) &&
           parse_header(header, sizeof header->page, address);
}

bool header_in_file(const struct subject *subject, const struct mapping *first,
                    struct header *header)
{
    char way[PATH_MAX];
    ssize_t count = 0;
    for (unsigned i = 0; count <= 0 && subject->files.find(subject->files.context, first, i, way);
         i++) {
        int fd;
        size_t size;
        if (file_open(way, &fd, &size, NULL) != FW_OK)
            continue;
        count = read(fd, header->page, sizeof header->page);
        close(fd);
    }
    return count > 0 && parse_header(header, (size_t)count, first->start);
}

void module_describe(struct subject *subject, const struct elf_image *image,
                     struct snapshot_module *facts)
{
    elf_extent(image, &facts->start, &facts->end);
    facts->bias = image->bias;
    facts->build_id = subject_keep(subject, elf_build_id(image));
}

static void hold(struct subject *subject, const struct subject_module *module, const char *way)
{
    char own[32];
    if (subject_held_file(subject, module->first.path, module->facts.build_id))
        return;
    int fd = subject->files.may_vanish ? open(way, O_PATH | O_CLOEXEC) : -1;
    snprintf(own, sizeof own, "/proc/self/fd/%d", fd);
    struct held_file held = {
        module->first.path, module->facts.build_id,
        (const char *)subject_keep(subject, bytes_of_string(fd >= 0 ? own : way)).data, fd};
    subject->is_out_of_memory |= !vector_push(&subject->held, held);
}

/* Without a build ID, this is all that tells a file which has been rebuilt. */
static bool has_other_layout(const struct subject *subject, const struct module *file,
                             uint64_t address)
{
    struct header loaded;
    return elf_build_id(&file->image).size == 0 && header_in_memory(subject, address, &loaded) &&
           !bytes_equal(loaded.image.segments, file->image.segments);
}

static fw_status use_file(struct subject *subject, const char *way, uint64_t dynamic,
                          struct subject_module *module, fw_error *error)
{
    uint64_t address = module->first.start;
    TRY(fw_target_add_module(subject->target, way, address, error));
    const struct module *added = target_find_module(subject->target, address);
    struct elf_segment segment = {0};
    if (added)
        elf_find_segment(&added->image, PT_DYNAMIC, &segment);
    if (!added || (dynamic != 0 && segment.address != dynamic) ||
        has_other_layout(subject, added, address)) {
        target_remove_modules(subject->target, address, address + 1);
        return FAIL(error, FW_ERROR_MISMATCH, "%s: it is not the file that was loaded", way);
    }
    module_describe(subject, &added->image, &module->facts);
    hold(subject, module, way);
    return FW_OK;
}

/* A debug file has the build ID too, but neither code nor tables. */
static bool use_copy(struct subject *subject, struct subject_module *module)
{
    fw_symbols_options options = {.build_id = module->facts.build_id.data,
                                  .build_id_size = module->facts.build_id.size,
                                  .debug_dirs = subject->files.debug_dirs};
    struct elf_file copy = {0};
    if (options.build_id_size > 0)
        locate_copy(&options, module->first.path, &copy);
    bool is_used = copy.elf && elf_file_section(&copy, ".text") &&
                   use_file(subject, copy.name, 0, module, NULL) == FW_OK;
    elf_file_close(&copy);
    return is_used;
}

/* Of several failures, a file that is the wrong one says most. The ways to a process's deleted file
 * lie in /proc, and their names say nothing. */
bool module_find_file(struct subject *subject, uint64_t dynamic, struct subject_module *module,
                      fw_error *failure)
{
    char way[PATH_MAX];
    bool is_explained = subject->files.may_vanish && module->first.is_deleted;
    error_set(failure, FW_NO_OFFSET, "%s: it has been deleted", module->first.path);
    for (unsigned i = 0; subject->files.find(subject->files.context, &module->first, i, way); i++) {
        fw_error error;
        if (!*way)
            continue;
        fw_status status = use_file(subject, way, dynamic, module, &error);
        subject->is_out_of_memory |= status == FW_ERROR_MEMORY;
        if (status == FW_OK)
            return true;
        *failure = is_explained ? *failure : error;
        is_explained |= status == FW_ERROR_MISMATCH;
    }
    return use_copy(subject, module);
}
