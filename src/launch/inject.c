#include "launch/inject.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/shm.h>

#include "base/error.h"
#include "launch/preflight.h"

/* System V memory needs no descriptor, so it is found again after the program has closed them all,
 * and it vanishes with its last user. */
static fw_status share_ring(struct ring **ring, fw_error *error)
{
    int id = shmget(IPC_PRIVATE, sizeof **ring, IPC_CREAT | SHM_NORESERVE | 0600);
    void *memory = id < 0 ? NULL : shmat(id, NULL, 0);
    fw_status status =
        id < 0 || (intptr_t)memory == -1 ? FAIL_ERRNO(error, "making shared memory") : FW_OK;
    shmctl(id, IPC_RMID, NULL);
    TRY(status);

    *ring = memory;
    if (getrandom(&(*ring)->token, sizeof(*ring)->token, 0) < 0)
        return FAIL_ERRNO(error, "getrandom");
    char address[64];
    snprintf(address, sizeof address, "%d:%" PRIx64, id, (*ring)->token);
    return setenv(RING_VARIABLE, address, true) == 0 ? FW_OK : FAIL_MEMORY(error);
}

static fw_status preload_agent(fw_error *error)
{
    char agent[PATH_MAX];
    TRY(preflight_agent(agent, error));
    const char *others = getenv("LD_PRELOAD");
    char *list;
    if (asprintf(&list, "%s%s%s", others ?: "", others ? ":" : "", agent) < 0)
        return FAIL_MEMORY(error);
    int result = others && strstr(others, agent) ? 0 : setenv("LD_PRELOAD", list, true);
    free(list);
    return result == 0 ? FW_OK : FAIL_MEMORY(error);
}

fw_status inject_agent(struct ring **ring, fw_error *error)
{
    TRY(preload_agent(error));
    return share_ring(ring, error);
}
