#include "launch/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/file.h"
#include "base/text.h"
#include "object/elf.h"

enum { SCRIPT_HEAD_SIZE = 256 };

#define TEXT_OF(number) #number
#define GLIBC_VERSION(minor) "2." TEXT_OF(minor)

static const uint8_t *find_text(struct bytes bytes, const char *text)
{
    return bytes.size > 0 ? memmem(bytes.data, bytes.size, text, strlen(text)) : NULL;
}

bool executable_find_interpreter(struct bytes head, char path[PATH_MAX])
{
    char line[SCRIPT_HEAD_SIZE + 1] = "";
    if (!bytes_start_with(head, "#!"))
        return false;
    memcpy(line, head.data, MIN(head.size, SCRIPT_HEAD_SIZE));
    const char *name = line + 2 + strspn(line + 2, " \t");
    snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
    return true;
}

static void refuse(struct executable *executable, enum executable_kind kind, const char *obstacle)
{
    executable->kind = kind;
    executable->obstacle = obstacle;
}

static const char *privilege_gained(struct peer peer, int fd)
{
    struct stat status;
    struct statvfs mount;
    if (fstat(fd, &status) != 0 || (fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    bool has_capabilities = fgetxattr(fd, "security.capability", NULL, 0) > 0;
    if (!(status.st_mode & (S_ISUID | S_ISGID)) && !has_capabilities)
        return NULL;
    struct proc_status user;
    if (!proc_read_status(peer.tid, 0, &user))
        user.uid = getuid();
    if ((status.st_mode & S_ISUID) && status.st_uid != user.uid)
        return " is setuid";
    if ((status.st_mode & S_ISGID) && (status.st_gid != getgid() || user.uid != getuid()))
        return " is setgid";
    return has_capabilities && user.uid != 0 ? " has file capabilities" : NULL;
}

/* glibc's dynamic linker has stated its version since 2.33. The agent needs that of its build. */
static bool is_recent_glibc(struct bytes linker)
{
    const char phrase[] = " release version 2.";
    const uint8_t *found = find_text(linker, phrase);
    struct reader minor =
        reader_between(linker, found ? found - linker.data + strlen(phrase) : 0, linker.size);
    return found && proc_read_number(&minor, 10) >= __GLIBC_MINOR__;
}

/* Nearly every program names the same one. */
static bool linker_takes_agent(int fd)
{
    static struct stat last;
    struct stat status = {0};
    fstat(fd, &status);
    if (status.st_dev == last.st_dev && status.st_ino == last.st_ino &&
        status.st_mtime == last.st_mtime)
        return true;
    struct bytes contents;
    bool takes_agent = file_map_descriptor(fd, &contents) && is_recent_glibc(contents);
    file_unmap(contents);
    if (takes_agent)
        last = status;
    return takes_agent;
}

static void examine_linker(struct peer peer, const struct elf_image *image,
                           struct executable *executable)
{
    const char *const other_libc =
        " is linked with another libc, or with a glibc before " GLIBC_VERSION(__GLIBC_MINOR__);
    struct elf_segment segment;
    struct bytes name;
    if (!elf_find_segment(image, PT_INTERP, &segment)) {
        /* The dynamic linker can be run by hand. Unlike a static program it has no TLS. */
        if (image->type != ET_DYN || elf_find_segment(image, PT_TLS, &segment) ||
            !elf_find_segment(image, PT_GNU_EH_FRAME, &segment) ||
            !find_text(image->file, "LD_PRELOAD"))
            refuse(executable, EXECUTABLE_IS_STATIC, " is statically linked");
        else if (!is_recent_glibc(image->file))
            refuse(executable, EXECUTABLE_HAS_OTHER_LIBC, other_libc);
        return;
    }
    char path[PATH_MAX] = "";
    if (bytes_slice(image->file, segment.offset, segment.file_size, &name) && name.size > 0)
        memcpy(path, name.data, MIN(name.size, sizeof path - 1));
    int fd = peer_open(peer, path);
    if (fd < 0)
        refuse(executable, EXECUTABLE_FAILS, NULL);
    else if (strstr(path, "ld-musl"))
        refuse(executable, EXECUTABLE_HAS_OTHER_LIBC, " is linked with musl");
    else if (!linker_takes_agent(fd))
        refuse(executable, EXECUTABLE_HAS_OTHER_LIBC, other_libc);
    if (fd >= 0)
        close(fd);
}

static struct bytes contents_of(const struct elf_image *image, const char *name)
{
    struct elf_section section;
    return elf_find_section(image, name, &section) ? section.contents : (struct bytes){0};
}

static void find_sanitizer(const struct elf_image *image, struct executable *executable)
{
    static const char *const sanitizers[] = {"libasan.so", "libhwasan.so",     "liblsan.so",
                                             "libtsan.so", "libclang_rt.asan", "libclang_rt.tsan"};
    struct bytes names = contents_of(image, ".dynstr");
    struct reader entries = reader_of(contents_of(image, ".dynamic"));
    while (reader_left(&entries) > 0) {
        uint64_t tag = read_word(&entries, image->address_size);
        struct reader at =
            reader_between(names, read_word(&entries, image->address_size), names.size);
        const char *name = tag == DT_NEEDED ? read_string(&at) : "";
        for (size_t i = 0; i < COUNT_OF(sanitizers); i++) {
            if (text_starts_with(name, sanitizers[i]))
                snprintf(executable->sanitizer, sizeof executable->sanitizer, "%s", name);
        }
    }
}

static void examine_elf(struct peer peer, const struct elf_image *image,
                        struct executable *executable)
{
    if (image->machine != NATIVE_ARCH->elf_machine || image->address_size != sizeof(void *)) {
        refuse(executable, EXECUTABLE_IS_OPAQUE, " is built for another architecture");
        return;
    }
    executable->kind = EXECUTABLE_TAKES_AGENT;
    examine_linker(peer, image, executable);
    find_sanitizer(image, executable);
    const char *privilege = privilege_gained(peer, executable->fd);
    if (privilege)
        refuse(executable, EXECUTABLE_IS_PRIVILEGED, privilege);

    struct elf_section section;
    struct flock lock = {.l_type = F_WRLCK};
    executable->is_locked =
        fcntl(executable->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    executable->is_go = elf_find_section(image, ".go.buildinfo", &section);
    executable->is_emulator = text_starts_with(path_base_name(executable->path), "qemu-") &&
                              find_text(image->file, "QEMU_LD_PREFIX");
}

/* Returns whether the path is now that of an interpreter. */
static bool examine_file(struct peer peer, struct executable *executable)
{
    struct bytes contents;
    struct elf_image image;
    struct fault fault;
    file_map_descriptor(executable->fd, &contents);
    bool is_script = executable_find_interpreter(contents, executable->path);
    if (!is_script && elf_parse(contents, &image, &fault)) {
        examine_elf(peer, &image, executable);
    } else if (!is_script && contents.size > 0 &&
               !memchr(contents.data, 0, MIN(contents.size, SCRIPT_HEAD_SIZE))) {
        snprintf(executable->path, PATH_MAX, "/bin/sh"); /* as execvp does for text */
        is_script = true;
    }
    file_unmap(contents);
    return is_script;
}

void executable_examine(struct peer peer, const char *path, uint64_t inode,
                        struct executable *executable)
{
    *executable = (struct executable){.kind = EXECUTABLE_FAILS};
    snprintf(executable->path, PATH_MAX, "%s", path);
    for (unsigned depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        struct stat status = {0};
        executable->fd = peer_open(peer, executable->path);
        if (executable->fd >= 0)
            fstat(executable->fd, &status);
        else if (errno == EINVAL || (errno == ENOENT && (depth > 0 || inode == 0)))
            return;
        if (executable->fd < 0 || (depth == 0 && inode != 0 && status.st_ino != inode)) {
            refuse(executable, EXECUTABLE_IS_OPAQUE, " could not be read from outside its process");
            return;
        }
        if (!(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) || !examine_file(peer, executable))
            return;
        close(executable->fd);
        executable->fd = -1;
    }
}

/* As debuggers and LeakSanitizer do. */
static bool needs_ptrace(struct bytes contents)
{
    static const char import[] = "\0ptrace";
    struct elf_image image;
    struct fault fault;
    if (!elf_parse(contents, &image, &fault))
        return false;
    struct bytes names = contents_of(&image, ".dynstr");
    return names.size > 0 &&
           (memmem(names.data, names.size, import, sizeof import) || find_text(names, "__lsan_"));
}

bool executable_minds_tracer(const struct executable *executable)
{
    struct bytes contents = {0};
    bool minds = executable->sanitizer[0] != '\0' ||
                 (file_map_descriptor(executable->fd, &contents) &&
                  (needs_ptrace(contents) || find_text(contents, "TracerPid")));
    file_unmap(contents);
    return minds;
}
