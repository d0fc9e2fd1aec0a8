#include "crash/actions.h"

#include "crash/incident.h"

enum { MAX_LEVELS = 4, VERSIONS = 4 };

struct levels {
    struct program_action at[MAX_LEVELS];
};

/* A change fills the next version and then publishes it, so a reader never waits. */
static struct signal_actions {
    _Atomic(signal_handler *) own;
    atomic_uint begun, published;
    struct levels versions[VERSIONS];
} signals[NSIG];

/* Through libc, so that sanitizers and other libraries that chain handlers see it. */
static bool exchange(int number, const struct sigaction *action, struct sigaction *before)
{
    return sigaction(number, action, before) == 0;
}

static struct levels *levels_of(int number)
{
    return &signals[number].versions[atomic_load(&signals[number].published) % VERSIONS];
}

static void publish(int number, const struct levels *levels)
{
    unsigned version = atomic_fetch_add(&signals[number].begun, 1) + 1;
    signals[number].versions[version % VERSIONS] = *levels;
    atomic_store(&signals[number].published, version);
}

struct program_action actions_get(int number, unsigned level)
{
    return level < MAX_LEVELS ? levels_of(number)->at[level] : (struct program_action){0};
}

void actions_set(int number, unsigned level, struct program_action action)
{
    struct levels levels = *levels_of(number);
    levels.at[level] = action;
    publish(number, &levels);
}

/* Fatal signals stay unblocked, so that a fault in a handler comes back to ours. */
static bool install(int number, struct sigaction *before)
{
    struct program_action programs = actions_get(number, 0);
    int restart = handler_is_function(programs.handler) ? programs.flags & SA_RESTART : SA_RESTART;
    struct sigaction action = {.sa_sigaction = atomic_load(&signals[number].own),
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | restart};
    *signals_of(&action.sa_mask) = ~FATAL_SIGNALS;
    return exchange(number, &action, before);
}

bool actions_take(int number, signal_handler *handler)
{
    struct sigaction before;
    if (!exchange(number, NULL, &before))
        return false;
    atomic_store(&signals[number].own, handler);
    if (before.sa_sigaction == handler)
        return true;
    struct levels levels = {{program_action_of(&before)}};
    memcpy(&levels.at[1], levels_of(number), sizeof levels - sizeof levels.at[0]);
    publish(number, &levels);
    return install(number, NULL);
}

void actions_give_back(int number)
{
    struct program_action programs = actions_get(number, 0);
    struct sigaction action = {.sa_sigaction = programs.handler, .sa_flags = programs.flags};
    *signals_of(&action.sa_mask) = programs.mask;
    if (actions_is_in_front(number) && exchange(number, &action, NULL))
        atomic_store(&signals[number].own, NULL);
}

bool actions_is_in_front(int number)
{
    struct sigaction now;
    return exchange(number, NULL, &now) && now.sa_sigaction == atomic_load(&signals[number].own);
}

void actions_retake(int number, unsigned level)
{
    struct sigaction before;
    if (!actions_is_in_front(number) && install(number, &before))
        actions_set(number, level, program_action_of(&before));
}
