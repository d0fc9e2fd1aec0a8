/* The system calls that the agent may make in a program. A test traces it to keep them complete. */
#ifndef LAUNCH_AGENT_CALLS_H
#define LAUNCH_AGENT_CALLS_H

#include "base/seccomp.h"

extern const struct needed_call calls_when_recording[], calls_when_catching[];

#endif
