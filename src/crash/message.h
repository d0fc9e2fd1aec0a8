/* Why the program called abort. These read and call what may be corrupt, so they run guarded. */
#ifndef CRASH_MESSAGE_H
#define CRASH_MESSAGE_H

#include "capture/snapshot.h"

/* That of a failed assertion or of one of libc's own checks, or NULL. It reads no text. */
const char *message_of_libc(void);

/* The program may survive the present one. */
void message_forget(void);

void message_write(struct snapshot *snapshot, const char *text);

/* The C++ exception that the calling thread is handling, as std::terminate does an uncaught one. */
void message_write_exception(struct snapshot *snapshot, const void *ucontext);

#endif
