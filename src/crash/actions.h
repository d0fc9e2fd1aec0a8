/* What the program would do with the signals that we handle. Signal-safe.
 *
 * As a library we know the handlers that were there before ours. The agent stands in for sigaction,
 * and keeps the program's present action here, as level 0. */
#ifndef CRASH_ACTIONS_H
#define CRASH_ACTIONS_H

#include "base/signals.h"

struct program_action {
    signal_handler *handler; /* or SIG_DFL or SIG_IGN */
    uint64_t mask;
    int flags;
};

/* Puts `handler` in front of the signal's present action, unless it is that. */
bool actions_take(int number, signal_handler *handler);

/* Undoes that, unless another handler has gone in front, which may call ours. */
void actions_give_back(int number);

bool actions_is_in_front(int number);

/* Level 0 is the one that ours displaced last. Past the first of all it is SIG_DFL. */
struct program_action actions_get(int number, unsigned level);
void actions_set(int number, unsigned level, struct program_action action);

/* A handler that ours has called may have set another action. That takes its level. */
void actions_retake(int number, unsigned level);

static inline struct program_action program_action_of(const struct sigaction *action)
{
    return (struct program_action){action->sa_sigaction, *signals_of(&action->sa_mask),
                                   action->sa_flags};
}

#endif
