#include "codemap/local_files.h"

#include <fcntl.h>
#include <link.h>

#include "base/kernel.h"
#include "base/proc.h"

enum { MAX_VDSO_SIZE = 128 << 10 };

void local_write_linker_name(struct local_view *view, struct writer *out)
{
    struct memory memory = {local_memory_read, &view->memory};
    uint64_t address;
    uint8_t byte;
    if (view->entry.name_field == 0 ||
        !memory_read_number(&memory, view->entry.name_field, sizeof(void *), &address))
        return;
    while (!out->failed && memory_read(&memory, address++, &byte, 1) && byte != 0)
        write_u8(out, byte);
}

static struct bytes read_link(const char *link, char buffer[PATH_MAX])
{
    long size = KERNEL(SYS_readlinkat, AT_FDCWD, link, buffer, PATH_MAX);
    return proc_unmarked_path((struct bytes){(const uint8_t *)buffer, (size_t)MAX(size, 0)});
}

/* The kernel's name for a mapping is right even after a chdir, but it wants the exact range. A
 * `pid` of 0 is "self". */
static struct bytes path_of_first_mapping(const struct elf_image *image, uint32_t pid,
                                          char buffer[PATH_MAX])
{
    struct elf_segment first = {0};
    elf_find_segment(image, PT_LOAD, &first);
    char link[2 * PROC_PATH_SIZE];
    struct writer out = writer_of(link, sizeof link);
    out.size = strlen(proc_path(link, pid, 0, "map_files/"));
    write_hex(&out, page_start(first.address), 0);
    write_u8(&out, '-');
    write_hex(&out, page_round_up(first.address + first.file_size), 0);
    write_u8(&out, 0);
    return read_link(link, buffer);
}

struct bytes local_module_path(struct local_view *view, const struct elf_image *image,
                               char buffer[PATH_MAX])
{
    if (view->entry.kind == LOADED_VDSO)
        return bytes_of_string("[vdso]");
    /* The process's own folder is empty once its main thread has ended. */
    struct bytes path = path_of_first_mapping(image, 0, buffer);
    if (path.size == 0)
        path = path_of_first_mapping(image, kernel_tid(), buffer);
    if (path.size > 0)
        return path;
    if (view->entry.kind == LOADED_PROGRAM) {
        path = read_link("/proc/self/exe", buffer);
        return path.size > 0 ? path : read_link("/proc/thread-self/exe", buffer);
    }

    struct writer out = writer_of(buffer, PATH_MAX);
    local_write_linker_name(view, &out);
    if (out.size > 0 && buffer[0] != '/') {
        out.size = read_link("/proc/thread-self/cwd", buffer).size;
        if (out.size == 0)
            write_u8(&out, '.');
        write_u8(&out, '/');
        local_write_linker_name(view, &out);
    }
    return writer_bytes(&out);
}

/* The vDSO is mapped whole, section headers and all. */
struct bytes local_vdso_image(uint64_t start, uint64_t end)
{
    const ElfW(Ehdr) *header = pointer_at(start);
    uint64_t size = MAX(end - start, header->e_shoff + header->e_shnum * header->e_shentsize);
    if (size > MAX_VDSO_SIZE || !kernel_page_is_readable(start + size - 1))
        return (struct bytes){0};
    return (struct bytes){pointer_at(start), (size_t)size};
}
