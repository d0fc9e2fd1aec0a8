#include "base/path_search.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/writer.h"

bool path_search(const char *name, char path[PATH_MAX])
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
