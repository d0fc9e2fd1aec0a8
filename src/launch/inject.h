/* Gets the agent into the children of this process. */
#ifndef LAUNCH_INJECT_H
#define LAUNCH_INJECT_H

#include "capture/ring.h"

/* Makes the ring that they will share, which needs shmdt, and changes this process's environment.
 */
fw_status inject_agent(struct ring **ring, fw_error *error);

#endif
