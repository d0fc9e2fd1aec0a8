#include "inspect/core_file.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
    MAX_CORE_SEGMENTS = 1 << 24,
    MAX_FILES_NOTE_SIZE = 256 << 20,
    MAX_SMALL_NOTE_SIZE = 1024,
    NOTE_ALIGNMENT = 4,
};

struct note {
    uint32_t type;
    uint64_t offset, size; /* of its description */
};

static bool read_file(const struct core_file *core, uint64_t offset, void *buffer, size_t size)
{
    return page_cache_read(core->cache, offset, buffer, size);
}

const struct elf_segment *core_file_segment_at(const struct core_file *core, uint64_t address)
{
    size_t count = vector_upper_bound(&core->segments, address, address);
    const struct elf_segment *segment = count > 0 ? &core->segments.items[count - 1] : NULL;
    return segment && address - segment->address < segment->memory_size ? segment : NULL;
}

bool core_file_read(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct core_file *core = context;
    for (size_t done = 0, part; done < size; done += part) {
        const struct elf_segment *segment = core_file_segment_at(core, address + done);
        uint64_t inside = segment ? address + done - segment->address : 0;
        if (!segment || inside >= segment->file_size)
            return false;
        part = (size_t)MIN(size - done, segment->file_size - inside);
        if (!read_file(core, segment->offset + inside, (uint8_t *)buffer + done, part))
            return false;
    }
    return true;
}

/* ---- Notes: the structs of linux/elfcore.h, which differ only by the size of a word ---- */

static void take_status(struct core_file *core, struct bytes status, struct subject_thread *thread)
{
    enum { CURRENT_SIGNAL = 12, SIGNAL_SETS = 16, IDS_SIZE = 16, TIME_WORDS = 8 };
    size_t word = core->arch->address_size;
    size_t ids = SIGNAL_SETS + 2 * word;
    struct reader reader = reader_between(status, CURRENT_SIGNAL, status.size);
    int signal = read_u16(&reader);
    if (core->threads.count == 0 && signal != SIGSTOP)
        core->signal = (struct signal_facts){.number = signal, .code = SIGNAL_CODE_UNKNOWN};
    reader = reader_between(status, ids, status.size);
    thread->state.identity.tid = read_u32(&reader);
    reader = reader_between(status, ids + IDS_SIZE + TIME_WORDS * word, status.size);
    if (!thread_take_registers(core->arch, read_bytes(&reader, reader_left(&reader)),
                               &thread->state))
        thread->excuse = "the core lacks its registers";
}

static void take_signal(struct core_file *core, struct bytes info)
{
    struct reader reader = reader_of(info);
    int number = (int)read_u32(&reader);
    read_u32(&reader);
    int code = (int)read_u32(&reader);
    reader_skip(&reader, core->arch->address_size - sizeof(uint32_t));
    uint64_t first_field = read_word(&reader, core->arch->address_size);
    if (reader.failed || core->threads.count != 1 || number != core->signal.number)
        return;
    core->signal.code = code;
    core->signal.sender = code <= 0 ? (uint32_t)first_field : 0;
    core->signal.address = signal_has_address(&core->signal) ? first_field : 0;
}

static void take_process(struct core_file *core, struct bytes info)
{
    enum { IDS_SIZE = 16 };
    const size_t program_size = sizeof core->program - 1;
    const size_t command_size = sizeof core->command - 1;
    if (info.size < IDS_SIZE + program_size + command_size)
        return;
    const uint8_t *program = info.data + info.size - command_size - program_size;
    memcpy(&core->pid, program - IDS_SIZE, sizeof core->pid);
    memcpy(core->program, program, program_size);
    memcpy(core->command, program + program_size, command_size);
}

static void take_auxiliary(struct core_file *core, struct bytes vector)
{
    for (struct reader reader = reader_of(vector); reader_left(&reader) > 0 && !reader.failed;) {
        uint64_t type = read_word(&reader, core->arch->address_size);
        uint64_t value = read_word(&reader, core->arch->address_size);
        uint64_t *field = type == AT_ENTRY          ? &core->auxiliary.entry
                          : type == AT_PHNUM        ? &core->auxiliary.header_count
                          : type == AT_EXECFN       ? &core->auxiliary.file_name
                          : type == AT_SYSINFO_EHDR ? &core->auxiliary.vdso
                                                    : NULL;
        if (field)
            *field = value;
    }
}

static bool take_files(struct core_file *core, struct note note)
{
    if (core->files.data || note.size > MAX_FILES_NOTE_SIZE)
        return true;
    uint8_t *copy = malloc(note.size + 1);
    core->files =
        (struct bytes){copy, copy && read_file(core, note.offset, copy, note.size) ? note.size : 0};
    return copy != NULL;
}

/* From the bits that a signature takes. 0 if that makes no sense. */
static unsigned address_bits_under(uint64_t mask)
{
    return mask != 0 && (uint32_t)mask == 0 ? (unsigned)__builtin_ctzll(mask) : 0;
}

/* False if memory ran out. */
static bool take_note(struct core_file *core, struct note note)
{
    uint8_t copy[MAX_SMALL_NOTE_SIZE];
    struct bytes bytes = {copy, MIN(note.size, sizeof copy)};
    struct reader reader = reader_of(bytes);
    struct subject_thread thread = {0};
    if (note.type == NT_FILE)
        return take_files(core, note);
    if (!read_file(core, note.offset, copy, bytes.size))
        return true;
    if (note.type == NT_PRSTATUS) {
        take_status(core, bytes, &thread);
        return vector_push(&core->threads, thread);
    }
    if (note.type == NT_SIGINFO)
        take_signal(core, bytes);
    else if (note.type == NT_PRPSINFO)
        take_process(core, bytes);
    else if (note.type == NT_AUXV)
        take_auxiliary(core, bytes);
    else if (note.type == NT_ARM_TLS && core->threads.count > 0)
        core->threads.items[core->threads.count - 1].state.identity.pointer =
            read_word(&reader, core->arch->address_size);
    else if (note.type == NT_ARM_PAC_MASK && reader_skip(&reader, sizeof(uint64_t)))
        core->address_bits = address_bits_under(read_u64(&reader));
    return true;
}

static bool is_kernels(const struct core_file *core, uint64_t offset, uint32_t size)
{
    char owner[sizeof "LINUX"] = "";
    return size <= sizeof owner && read_file(core, offset, owner, size) &&
           (memcmp(owner, "CORE", sizeof "CORE") == 0 || memcmp(owner, "LINUX", sizeof owner) == 0);
}

static bool take_notes(struct core_file *core, struct elf_segment segment)
{
    uint64_t end = MIN(segment.offset + segment.file_size, core->size);
    Elf32_Nhdr head;
    for (uint64_t at = segment.offset; at < end && read_file(core, at, &head, sizeof head);) {
        struct note note = {head.n_type,
                            at + sizeof head + ROUND_UP((uint64_t)head.n_namesz, NOTE_ALIGNMENT),
                            head.n_descsz};
        if (head.n_namesz == 0 || note.offset + note.size > end)
            break;
        if (is_kernels(core, at + sizeof head, head.n_namesz) && !take_note(core, note))
            return false;
        at = note.offset + ROUND_UP(note.size, NOTE_ALIGNMENT);
    }
    return true;
}

/* ---- Headers ---- */

struct table {
    uint64_t offset, count;
};

static void refuse_other_file(const struct core_file *core, fw_error *error)
{
    static const char *const packers[][2] = {{"\x28\xb5\x2f\xfd", "zstd"},
                                             {"\x04\x22\x4d\x18", "lz4"},
                                             {"\x1f\x8b", "gzip"},
                                             {"\xfd\x37\x7a\x58", "xz"}};
    uint8_t start[4] = {0};
    read_file(core, 0, start, sizeof start);
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        if (bytes_start_with((struct bytes){start, sizeof start}, packers[i][0])) {
            error_set(error, 0, "%s: it is compressed; unpack it with `%s -d`", core->name,
                      packers[i][1]);
            return;
        }
    }
    error_set(error, 0, "%s: offset 0: %s", core->name,
              core->size == 0 ? "it is empty; see `ulimit -c`"
                              : "not a core file, or one that ends inside its header");
}

static fw_status read_header(struct core_file *core, struct table *table, fw_error *error)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!read_file(core, 0, &header, sizeof header) || memcmp(&header, ELFMAG, SELFMAG) != 0) {
        refuse_other_file(core, error);
        return FW_ERROR_FORMAT;
    }
    bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    core->arch = arch_by_machine(header.wide.e_machine);
    if (header.wide.e_ident[EI_DATA] == ELFDATA2LSB && header.wide.e_type != ET_CORE)
        return FAIL_AT(error, EI_NIDENT, "%s: it is an ELF file, but not a core file", core->name);
    if (!core->arch || header.wide.e_ident[EI_DATA] != ELFDATA2LSB ||
        is_wide != (core->arch->address_size == sizeof(uint64_t)))
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: its architecture is not little-endian x86-64, AArch64 or ARM", core->name);
    *table = is_wide ? (struct table){header.wide.e_phoff, header.wide.e_phnum}
                     : (struct table){header.narrow.e_phoff, header.narrow.e_phnum};
    /* The true count is then at the end of the file. Without it, the table ends at its notes. */
    uint32_t count = MAX_CORE_SEGMENTS;
    if (table->count == PN_XNUM) {
        read_file(core,
                  is_wide ? header.wide.e_shoff + offsetof(Elf64_Shdr, sh_info)
                          : header.narrow.e_shoff + offsetof(Elf32_Shdr, sh_info),
                  &count, sizeof count);
        table->count = MIN(count, MAX_CORE_SEGMENTS);
    }
    return FW_OK;
}

static int compare_segments(const void *left, const void *right)
{
    return THREE_WAY(((const struct elf_segment *)left)->address,
                     ((const struct elf_segment *)right)->address);
}

static bool read_segments(struct core_file *core, struct table table)
{
    uint8_t entry[sizeof(Elf64_Phdr)];
    size_t size =
        core->arch->address_size == sizeof(uint64_t) ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    struct elf_image one = {.segments = {entry, size}, .address_size = core->arch->address_size};
    struct elf_segment notes = {.offset = UINT64_MAX};
    for (uint64_t i = 0, at = table.offset; i < table.count && at < notes.offset; i++, at += size) {
        core->whole_size = MAX(core->whole_size, at + size);
        if (!read_file(core, at, entry, size))
            break;
        struct elf_segment segment = elf_segment(&one, 0);
        if (segment.file_size > 0)
            core->whole_size = MAX(core->whole_size, segment.offset + segment.file_size);
        if (segment.type == PT_NOTE && notes.type != PT_NOTE && segment.offset > at)
            notes = segment;
        else if (segment.type == PT_LOAD && !vector_push(&core->segments, segment))
            return false;
    }
    vector_sort(&core->segments, compare_segments);
    return notes.type != PT_NOTE || take_notes(core, notes);
}

fw_status core_file_open(struct core_file *core, const char *name, int fd, fw_error *error)
{
    struct stat status = {0};
    struct table table;
    fstat(fd, &status);
    *core = (struct core_file){name, page_cache_create(fd), .size = (uint64_t)status.st_size};
    if (!core->cache)
        return FAIL_MEMORY(error);
    TRY(read_header(core, &table, error));
    if (!read_segments(core, table))
        return FAIL_MEMORY(error);
    if (core->threads.count > 0)
        return FW_OK;
    return core->whole_size > core->size
               ? FAIL_AT(error, core->size,
                         "%s: offset 0x%" PRIx64 ": it is cut short before its threads' registers",
                         name, core->size)
               : FAIL(error, FW_ERROR_FORMAT, "%s: its notes name no thread", name);
}

void core_file_close(struct core_file *core)
{
    page_cache_destroy(core->cache);
    vector_deinit(&core->segments);
    vector_deinit(&core->threads);
    free((void *)core->files.data);
}
