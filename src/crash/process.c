#include "crash/process.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "arch/native.h"
#include "base/kernel.h"
#include "codemap/journal.h"
#include "codemap/local_files.h"

/* It returns a constant, and musl lacks it. */
extern const char *gnu_get_libc_version(void) __attribute__((weak));

static bool find_image(struct own_process *process, uint64_t address, struct elf_image *image)
{
    return linker_find(&process->view.memory, address, false, image, &process->view.entry);
}

/* `catch` knows a path that holds outside the process's root, and keeps the file for the names. */
static struct bytes module_path(struct own_process *process, const struct elf_image *image,
                                uint64_t start)
{
    struct answer answer = {.text = process->path};
    if (process->channel && process->view.entry.kind != LOADED_VDSO &&
        channel_ask(process->channel, (struct request_record){REQUEST_PATH, .value = start},
                    &answer) &&
        answer.text[0])
        return bytes_of_string(answer.text);
    return local_module_path(&process->view, image, process->path);
}

static bool find_module(void *context, uint64_t address, struct snapshot_module *module)
{
    struct own_process *process = context;
    struct elf_image image;
    if (!find_image(process, address, &image))
        return false;
    *module = (struct snapshot_module){.bias = image.bias, .build_id = elf_build_id(&image)};
    elf_extent(&image, &module->start, &module->end);
    module->path = module_path(process, &image, module->start);
    if (module->path.size == 0 &&
        auxiliary_value(AT_PHDR) - module->start < module->end - module->start)
        module->path = bytes_of_string(pointer_at(auxiliary_value(AT_EXECFN)) ?: ""); /* no /proc */
    if (process->view.entry.kind == LOADED_VDSO)
        module->image_size = local_vdso_image(module->start, module->end).size;
    return true;
}

void process_init(struct own_process *process, struct sink sink)
{
    process->view = (struct local_view){0}; /* so every page is probed */
    process->file.fd = -1;
    process->channel = NULL;
    /* Above the main stack lie the kernel's random bytes, and then the environment. */
    struct snapshot_subject subject = {
        NATIVE_ARCH, NULL,    {local_memory_read, &process->view.memory},
        find_module, process, auxiliary_value(AT_RANDOM)};
    snapshot_init(&process->snapshot, &subject, sink);
    snapshot_add_journal(&process->snapshot, (uintptr_t)&journal);
}

void process_describe(struct own_process *process)
{
    struct json_lines *out = &process->snapshot.out;
    struct utsname system = {0};
    KERNEL(SYS_uname, &system);
    line_number(out, "time", (int64_t)(clock_now(CLOCK_REALTIME) / NS_PER_SECOND));
    line_string(out, "kernel", system.release);
    line_string(out, "glibc", gnu_get_libc_version ? gnu_get_libc_version() : NULL);
}

static void for_each_module(struct own_process *process,
                            void (*visit)(struct own_process *process, uint64_t address))
{
    visit(process, auxiliary_value(AT_PHDR));
    visit(process, auxiliary_value(AT_SYSINFO_EHDR));
    uint64_t entry = 0;
    for (unsigned i = 0; i < MAX_LIBRARIES && (i == 0 || entry != 0); i++)
        visit(process, linker_next(&process->view.memory, &entry));
}

static void find_journal(struct own_process *process, uint64_t address)
{
    struct elf_image image;
    if (find_image(process, address, &image))
        snapshot_add_journal(&process->snapshot, registry_follow_note(&image, NOTE_OF_JOURNAL));
}

void process_find_journals(struct own_process *process)
{
    for_each_module(process, find_journal);
}

static void write_module(struct own_process *process, uint64_t address)
{
    snapshot_write_module_at(&process->snapshot, address);
}

void process_write_modules(struct own_process *process)
{
    for_each_module(process, write_module);
}

/* The process's own files are empty once its main thread has ended. Emulators know only those. */
static bool open_own(struct own_process *process, const char *name)
{
    char path[PROC_PATH_SIZE];
    bool has_main_thread = KERNEL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, 1) > 0;
    if (proc_open(&process->file, proc_path(path, 0, has_main_thread ? 0 : kernel_tid(), name)))
        return true;
    snapshot_write_note(&process->snapshot, "a file could not be read", path);
    return false;
}

static void write_words(struct own_process *process, const char *name, const char *type)
{
    struct json_lines *out = &process->snapshot.out;
    if (!open_own(process, name))
        return;
    for (struct bytes word; proc_next(&process->file, '\0', &word);) {
        line_begin(out, type);
        line_text(out, "text", word);
        line_flag(out, "cut", process->file.is_cut);
        line_end(out);
    }
}

void process_write_command(struct own_process *process)
{
    write_words(process, "cmdline", "argument");
}

void process_write_environment(struct own_process *process)
{
    write_words(process, "environ", "variable");
}

static bool holds(const struct proc_mapping *mapping, uint64_t address)
{
    return address >= mapping->start && address < mapping->end;
}

static bool is_pointed_at(const struct proc_mapping *mapping, const fw_registers *registers)
{
    uint64_t value;
    for (unsigned i = 0; i < FW_REGISTER_COUNT; i++) {
        if (registers_get(registers, i, &value) && holds(mapping, value))
            return true;
    }
    return holds(mapping, registers->pc);
}

void process_write_mappings(struct own_process *process, const fw_registers *registers,
                            uint64_t address)
{
    struct json_lines *out = &process->snapshot.out;
    if (!open_own(process, "maps"))
        return;
    int64_t count = 0;
    for (struct proc_mapping mapping; proc_next_mapping(&process->file, &mapping); count++) {
        if (!holds(&mapping, address) && !is_pointed_at(&mapping, registers))
            continue;
        line_begin(out, "mapping");
        line_address(out, "start", mapping.start);
        line_address(out, "end", mapping.end);
        line_text(out, "access", mapping.access);
        line_text(out, "path", mapping.path);
        line_end(out);
    }
    line_begin(out, "mappings");
    line_number(out, "count", count);
    line_end(out);
}
