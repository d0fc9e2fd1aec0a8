#include "object/startup.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/writer.h"
#include "object/elf.h"

enum { SCRIPT_HEAD_SIZE = 256, ELF_HEAD_SIZE = 1536 };

bool startup_search(const char *name, char path[PATH_MAX])
{
    for (const char *folders = getenv("PATH") ?: "/bin:/usr/bin";; folders++) {
        size_t size = strcspn(folders, ":");
        struct writer out = writer_of(path, PATH_MAX);
        write_bytes(&out, size ? folders : ".", size ?: 1);
        write_u8(&out, '/');
        write_string(&out, name);
        struct stat status;
        if (!out.failed && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0)
            return true;
        folders += size;
        if (*folders == 0)
            return false;
    }
}

bool startup_follow_script(char path[PATH_MAX])
{
    char head[SCRIPT_HEAD_SIZE + 1] = {0};
    kernel_read_file(path, head, SCRIPT_HEAD_SIZE);
    if (strncmp(head, "#!", 2) != 0)
        return false;
    const char *name = head + 2 + strspn(head + 2, " \t");
    size_t size = strcspn(name, " \t\n");
    memcpy(path, name, size);
    path[size] = 0;
    return true;
}

static const char *privilege_gained(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return " is setuid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
        return " is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return " has file capabilities";
    return NULL;
}

static const char *obstacle_in_head(struct bytes head, unsigned native_machine)
{
    struct elf_image image;
    struct elf_segment segment;
    struct fault fault;
    if (!elf_parse(head, &image, &fault))
        return NULL;
    if (image.machine != native_machine || image.address_size != sizeof(void *))
        return " is built for another architecture";
    if (!elf_find_segment(&image, PT_INTERP, &segment)) {
        /* The dynamic linker can be run by hand. Unlike a static program it has no TLS. */
        bool is_linker = image.type == ET_DYN && !elf_find_segment(&image, PT_TLS, &segment) &&
                         elf_find_segment(&image, PT_GNU_EH_FRAME, &segment);
        return is_linker ? NULL : " is statically linked";
    }
    struct bytes name;
    if (bytes_slice(head, segment.offset, segment.file_size, &name) &&
        memmem(name.data, name.size, "ld-musl", strlen("ld-musl")))
        return " is linked with musl";
    return NULL;
}

const char *startup_obstacle(const char *path, unsigned native_machine)
{
    uint8_t head[ELF_HEAD_SIZE];
    return obstacle_in_head(kernel_read_file(path, head, sizeof head), native_machine)
               ?: privilege_gained(path);
}
