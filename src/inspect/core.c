/* The kernel and gdb list the mapped files. qemu does not, and leaves out their headers too, so its
 * cores are read through the program and the dynamic linker's list. */
#include "inspect/core.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "codemap/linker.h"
#include "inspect/stacks.h"

enum { MAX_DYNAMIC_ENTRIES = 4096 };

static bool find_file(void *context, const struct mapping *first, unsigned index,
                      char way[PATH_MAX])
{
    const struct core *core = context;
    const char *sysroot = core->options.sysroot;
    if (core->options.executable && first->path == core->program_path) {
        snprintf(way, PATH_MAX, "%s", core->options.executable);
        return index == 0;
    }
    /* The last is for a folder of libraries that were copied from the other machine. */
    if (index == 0 && sysroot)
        snprintf(way, PATH_MAX, "%s/%s", sysroot, first->path + (first->path[0] == '/'));
    else if (index == 1 && sysroot)
        snprintf(way, PATH_MAX, "%s/%s", sysroot, path_base_name(first->path));
    else
        snprintf(way, PATH_MAX, "%s", index == 2 ? first->path : "");
    return index <= 2;
}

static void set_access(struct mapping *mapping, const struct elf_segment *segment)
{
    snprintf(mapping->access, sizeof mapping->access, "%c%c%c",
             !segment                ? '?'
             : segment->flags & PF_R ? 'r'
                                     : '-',
             !segment                ? '?'
             : segment->flags & PF_W ? 'w'
                                     : '-',
             !segment                ? '?'
             : segment->flags & PF_X ? 'x'
                                     : '-');
}

static int compare_mappings(const void *left, const void *right)
{
    return THREE_WAY(((const struct mapping *)left)->start, ((const struct mapping *)right)->start);
}

static void add_mapped_files(struct core *core)
{
    unsigned word = core->file.arch->address_size;
    struct reader ranges = reader_of(core->file.files);
    uint64_t count = read_word(&ranges, word);
    uint64_t page_size = read_word(&ranges, word);
    struct reader paths = ranges;
    reader_skip(&paths, MIN(count, UINT32_MAX) * 3 * word);
    for (const char *path; count-- > 0 && (path = read_string(&paths)) && !paths.failed;) {
        struct mapping mapping = {0};
        mapping.start = read_word(&ranges, word);
        mapping.end = read_word(&ranges, word);
        mapping.offset = read_word(&ranges, word) * page_size;
        set_access(&mapping, core_file_segment_at(&core->file, mapping.start));
        subject_add_mapping(&core->subject, mapping, bytes_of_string(path));
    }
    vector_sort(&core->subject.mappings, compare_mappings);
}

static void add_other_memory(struct core *core)
{
    struct subject *subject = &core->subject;
    size_t file_count = subject->mappings.count;
    for (size_t i = 0, next = 0; i < core->file.segments.count; i++) {
        const struct elf_segment *segment = &core->file.segments.items[i];
        struct mapping mapping = {.start = segment->address,
                                  .end = segment->address + segment->memory_size};
        while (next < file_count && subject->mappings.items[next].end <= mapping.start)
            next++;
        set_access(&mapping, segment);
        if (next == file_count || subject->mappings.items[next].start > mapping.start)
            subject_add_mapping(subject, mapping, (struct bytes){0});
    }
    vector_sort(&subject->mappings, compare_mappings);
}

static uint64_t word_at(const struct core *core, uint64_t address, unsigned index)
{
    unsigned word = core->file.arch->address_size;
    uint64_t value;
    return memory_read_number(&core->subject.memory, address + (uint64_t)index * word, word, &value)
               ? value
               : 0;
}

static const char *text_at(struct core *core, uint64_t address)
{
    uint8_t text[PATH_MAX];
    size_t length = 0;
    while (length < sizeof text &&
           target_read(core->subject.target, address + length, &text[length], 1) &&
           text[length] != 0)
        length++;
    return (const char *)subject_keep(&core->subject, (struct bytes){text, length}).data;
}

/* The first struct link_map, through DT_DEBUG and struct r_debug; or 0. */
static uint64_t linker_list(const struct core *core, uint64_t dynamic)
{
    for (unsigned i = 0; i < 2 * MAX_DYNAMIC_ENTRIES && word_at(core, dynamic, i) != DT_NULL;
         i += 2) {
        if (word_at(core, dynamic, i) == DT_DEBUG)
            return word_at(core, word_at(core, dynamic, i + 1), 1);
    }
    return 0;
}

static void add_libraries(struct core *core, uint64_t program_dynamic)
{
    enum { BIAS, NAME, DYNAMIC, NEXT };
    uint64_t entry = linker_list(core, program_dynamic);
    if (entry == 0)
        subject_note(&core->subject, "%s lacks the list of its libraries", core->file.name);
    for (unsigned i = 0; entry != 0 && i < MAX_LIBRARIES; i++, entry = word_at(core, entry, NEXT)) {
        uint64_t dynamic = word_at(core, entry, DYNAMIC);
        struct mapping first = {word_at(core, entry, BIAS), dynamic,
                                .path = text_at(core, word_at(core, entry, NAME))};
        if (strchr(first.path, '/') && first.start < first.end &&
            !subject_module_at(&core->subject, first.start))
            subject_add_module(&core->subject, &first, dynamic);
    }
}

/* Where the header of the program at `way` lay, if it can be the core's. */
static fw_status place_program(const struct core *core, const char *way, uint64_t *address,
                               fw_error *error)
{
    struct bytes contents;
    struct elf_image image;
    struct fault fault;
    uint64_t end;
    TRY(file_map(way, &contents, error));
    bool fits = elf_parse(contents, &image, &fault) &&
                image.machine == core->file.arch->elf_machine &&
                elf_segment_count(&image) == core->file.auxiliary.header_count;
    if (fits) {
        image.bias = core->file.auxiliary.entry - image.entry;
        fits = image.type == ET_EXEC ? image.bias == 0 : image.bias % MIN_PAGE_SIZE == 0;
        elf_extent(&image, address, &end);
    }
    file_unmap(contents);
    return fits ? FW_OK
                : FAIL(error, FW_ERROR_MISMATCH, "%s: it is not the program of %s", way,
                       core->file.name);
}

static fw_status add_through_program(struct core *core, fw_error *error)
{
    const char *path = core->options.executable ?: text_at(core, core->file.auxiliary.file_name);
    struct mapping first = {.path = core->program_path = path};
    char way[PATH_MAX];
    bool is_placed = false;
    for (unsigned i = 0; !is_placed && find_file(core, &first, i, way); i++)
        is_placed = *way && place_program(core, way, &first.start, error) == FW_OK;
    if (!is_placed && core->options.executable)
        return FW_ERROR_MISMATCH;
    if (!is_placed) {
        subject_note(&core->subject, "the program of %s was not found: name it with --exe",
                     core->file.name);
        return FW_OK;
    }
    first.end = first.start + 1;
    subject_add_module(&core->subject, &first, 0);
    const struct module *program = target_find_module(core->subject.target, first.start);
    struct elf_segment dynamic;
    struct elf_segment interpreter;
    if (program && elf_find_segment(&program->image, PT_INTERP, &interpreter) &&
        elf_find_segment(&program->image, PT_DYNAMIC, &dynamic))
        add_libraries(core, dynamic.address);
    return FW_OK;
}

static fw_status add_listed(struct core *core, fw_error *error)
{
    const struct mapping *code = subject_mapping_at(&core->subject, core->file.auxiliary.entry);
    core->program_path = code ? code->path : NULL;
    subject_find_modules(&core->subject);
    const char *given = core->options.executable;
    const struct subject_module *program =
        subject_module_at(&core->subject, core->file.auxiliary.entry);
    const char *used =
        program ? subject_held_file(&core->subject, program->first.path, program->facts.build_id)
                : NULL;
    uint64_t address;
    if (!given || (used && strcmp(used, given) == 0))
        return FW_OK;
    TRY(place_program(core, given, &address, error));
    return FAIL(error, FW_ERROR_MISMATCH, "%s: its build ID is not that of the program of %s",
                given, core->file.name);
}

/* A rebuild that keeps a file's layout leaves no other trace, since a core lacks the file's code.
 */
static void note_newer_files(struct core *core)
{
    struct stat of_core;
    struct stat of_file;
    if (fstat(core->file.cache->fd, &of_core) != 0)
        return;
    for (size_t i = 0; i < core->subject.held.count; i++) {
        const struct held_file *held = &core->subject.held.items[i];
        if (held->build_id.size == 0 && stat(held->way, &of_file) == 0 &&
            of_file.st_mtime > of_core.st_mtime)
            subject_note(&core->subject,
                         "%s is newer than %s and has no build ID; if it has been rebuilt, its "
                         "frames are wrong",
                         held->way, core->file.name);
    }
}

fw_status core_open(struct core *core, const char *name, int fd, const struct core_options *options,
                    fw_error *error)
{
    struct core_file *file = &core->file;
    struct subject *subject = &core->subject;
    *core = (struct core){.options = *options};
    TRY(core_file_open(file, name, fd, error));
    TRY(subject_init(subject, file->arch, (struct memory){core_file_read, file}, file->address_bits,
                     error));
    subject->files = (struct subject_files){find_file, core, options->debug_dirs, false};
    if (file->whole_size > file->size)
        subject_note(subject,
                     "%s is cut short: it has %" PRIu64 " of its %" PRIu64
                     " bytes; see `ulimit -c`",
                     name, file->size, file->whole_size);
    add_mapped_files(core);
    bool lists_files = subject->mappings.count > 0;
    add_other_memory(core);
    TRY(lists_files ? add_listed(core, error) : add_through_program(core, error));
    subject_add_vdso(subject, file->auxiliary.vdso);
    note_newer_files(core);
    return FW_OK;
}

void core_close(struct core *core)
{
    subject_deinit(&core->subject);
    core_file_close(&core->file);
}

fw_status core_write_stacks(struct core *core, struct writer *out, fw_error *error)
{
    struct core_file *file = &core->file;
    const struct subject_thread *first = &file->threads.items[0];
    uint64_t sp = first->state.registers.value[file->arch->sp];
    const struct mapping *stack = subject_mapping_at(&core->subject, sp);
    signal_deduce(&file->signal, instruction_address(file->arch, first->state.registers.pc), sp,
                  stack && stack->access[1] == 'w');
    static const char cut_mark[] = "...";
    char words[sizeof file->command + sizeof cut_mark];
    size_t length = strlen(file->command);
    for (size_t i = 0; i < length; i++)
        words[i] = (char)(file->command[i] == ' ' ? '\0' : file->command[i]);
    if (length >= sizeof file->command - 2) { /* the field is full, with or without its zero */
        memcpy(words + length, cut_mark, sizeof cut_mark);
        length += strlen(cut_mark);
    }
    return stacks_write(&core->subject,
                        &(struct stacks){"core",
                                         file->pid,
                                         file->program,
                                         {(const uint8_t *)words, length},
                                         .threads = first,
                                         file->threads.count,
                                         file->signal.number != 0 ? &file->signal : NULL},
                        out, error);
}
