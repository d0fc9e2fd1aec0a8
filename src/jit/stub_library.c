#include "jit/stub_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/kernel.h"
#include "object/write.h"

/* A static program does without them, and so without the linker's warning. */
#pragma weak dlopen
#pragma weak dlclose
#pragma weak dlerror
#pragma weak dlinfo

enum { SEGMENT_COUNT = 5, DYNAMIC_COUNT = 6 };

struct stub_file {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[SEGMENT_COUNT];
    ElfW(Dyn) dynamic[DYNAMIC_COUNT];
    ElfW(Sym) null_symbol;
    ElfW(Word) hash[4];
    char strings[8];
};

#define AT(field) offsetof(struct stub_file, field)

static ElfW(Phdr)
    segment(uint32_t type, uint32_t flags, size_t address, size_t file_size, size_t memory_size)
{
    return (ElfW(Phdr)){.p_type = type,
                        .p_flags = flags,
                        .p_offset = file_size ? address : 0,
                        .p_vaddr = address,
                        .p_filesz = file_size,
                        .p_memsz = memory_size,
                        .p_align = type == PT_LOAD ? (size_t)getpagesize() : sizeof(void *)};
}

static struct stub_file stub_file_for(const struct space_layout *layout)
{
    const size_t dynamic_size = DYNAMIC_COUNT * sizeof(ElfW(Dyn));
    struct stub_file file = {
        .header = elf_native_header(ET_DYN, NATIVE_ARCH->elf_machine),
        .segments = {segment(PT_LOAD, PF_R | PF_W, 0, sizeof file, sizeof file),
                     segment(PT_LOAD, PF_R, layout->space, 0, layout->size - layout->space),
                     segment(PT_DYNAMIC, PF_R | PF_W, AT(dynamic), dynamic_size, dynamic_size),
                     segment(PT_GNU_EH_FRAME, PF_R, layout->search_table, 0,
                             layout->code - layout->search_table),
                     segment(PT_GNU_STACK, PF_R | PF_W, 0, 0, 0)},
        .dynamic = {{DT_HASH, {AT(hash)}},
                    {DT_SYMTAB, {AT(null_symbol)}},
                    {DT_SYMENT, {sizeof file.null_symbol}},
                    {DT_STRTAB, {AT(strings)}},
                    {DT_STRSZ, {sizeof file.strings}}},
        .hash = {1, 1}};
    file.header.e_phoff = AT(segments);
    file.header.e_phentsize = sizeof file.segments[0];
    file.header.e_phnum = SEGMENT_COUNT;
    return file;
}

/* gdb would open /proc/self as itself, so the path has the process's number. The linker takes a
 * name that it has seen for the same library, and descriptors are reused, so the path also spells
 * the time, in steps that lead nowhere. */
static bool write_unique_path(struct writer *out, int fd)
{
    char text[32];
    ssize_t size = readlink("/proc/self", text, sizeof text);
    write_text(out, "/proc/");
    write_bytes(out, text, (size_t)MAX(size, 0));
    for (uint64_t time = clock_now(CLOCK_MONOTONIC); time != 0; time /= 2)
        write_text(out, time % 2 ? "/." : "/");
    snprintf(text, sizeof text, "/fd/%d", fd);
    write_string(out, text);
    return size > 0 && !out->failed;
}

static void *open_as_library(const struct stub_file *file)
{
    int fd = memfd_create("framewright", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    char path[256];
    struct writer out = writer_of(path, sizeof path);
    void *handle = NULL;
    if (KERNEL(SYS_write, fd, file, sizeof *file) == sizeof *file && write_unique_path(&out, fd)) {
        handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!handle)
            dlerror(); /* the program's next call would take this error for its own */
    }
    KERNEL(SYS_close, fd);
    return handle;
}

struct stub_library stub_library_load(const struct space_layout *layout)
{
    struct stub_file file = stub_file_for(layout);
    void *handle = dlopen && dlinfo ? open_as_library(&file) : NULL;
    struct link_map *entry;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&entry) != 0)
        return (struct stub_library){0};
    /* The path now leads nowhere, or to some pipe that would hang a debugger. Tools pass over a
     * library without a name. */
    entry->l_name[0] = 0;
    return (struct stub_library){pointer_at(entry->l_addr), handle};
}

void stub_library_unload(struct stub_library library)
{
    dlclose(library.handle);
}
