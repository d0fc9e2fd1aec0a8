#include "launch/report_store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_PROGRAM_NAME = 64 };

void stored_file_destroy(struct stored_file *stored)
{
    if (stored && stored->file.fd >= 0)
        close(stored->file.fd);
    free(stored);
}

void report_store_deinit(struct report_store *store)
{
    for (size_t i = 0; i < store->files.count; i++)
        stored_file_destroy(store->files.items[i]);
    vector_deinit(&store->files);
}

struct stored_file *report_store_at(const struct report_store *store, uint64_t number)
{
    return number - 1 < store->files.count ? store->files.items[number - 1] : NULL;
}

struct stored_file *report_store_take(struct report_store *store, uint64_t number)
{
    struct stored_file *stored = report_store_at(store, number);
    if (stored)
        store->files.items[number - 1] = NULL;
    return stored;
}

static struct stored_file *make_room(struct report_store *store)
{
    return vector_reserve(&store->files, store->files.count + 1)
               ? calloc(1, sizeof(struct stored_file))
               : NULL;
}

static int add(struct report_store *store, struct stored_file *stored)
{
    if (stored->file.fd >= 0) {
        store->files.items[store->files.count++] = stored;
        return (int)store->files.count;
    }
    int cause = stored->file.number;
    free(stored);
    return -cause;
}

/* The first byte shows whether the disk has room. */
static bool create_at(struct stored_file *stored, const struct report_place *place,
                      const char *program, uint32_t pid)
{
    if (report_file_create(&stored->file, place, program, pid) &&
        report_file_write(&stored->file, "\n", 1))
        return true;
    if (stored->first_failure == 0)
        stored->first_failure = stored->file.number;
    report_file_discard(&stored->file);
    return false;
}

int report_store_create(struct report_store *store, const char *program, uint32_t pid)
{
    struct stored_file *stored = make_room(store);
    if (!stored)
        return -ENOMEM;
    char name[MAX_PROGRAM_NAME] = "";
    report_file_name_program(program, name, sizeof name);
    stored->is_report = true;
    if (!create_at(stored, &store->places[0], name, pid) &&
        !create_at(stored, &store->places[1], name, pid)) {
        stored->file = (struct report_file){.fd = memfd_create("report", MFD_CLOEXEC)};
        stored->file.number = stored->file.fd < 0 ? errno : 0;
    }
    return add(store, stored);
}

int report_store_create_beside(struct report_store *store, uint64_t report, const char *ending)
{
    const struct stored_file *beside = report_store_at(store, report);
    struct stored_file *stored = beside ? make_room(store) : NULL;
    if (!stored)
        return beside ? -ENOMEM : -EBADF;
    report_file_create_beside(&stored->file, &beside->file, ending);
    return add(store, stored);
}

int report_store_write(struct report_store *store, uint64_t number, uint64_t offset,
                       struct bytes bytes)
{
    struct stored_file *stored = report_store_at(store, number);
    if (!stored || lseek(stored->file.fd, (off_t)offset, SEEK_SET) < 0)
        return EBADF;
    report_file_write(&stored->file, bytes.data, bytes.size);
    return stored->file.number;
}
