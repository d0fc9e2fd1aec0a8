/* libc and the kernel copy masks behind our back: into new threads, and in siglongjmp, setcontext
 * and the return from a handler. So the real mask itself says what is hidden, by a pattern that no
 * program has a reason to ask for. If one does ask for it, hiding ends. */
#include "preload/masks.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "crash/actions.h"
#include "preload/agent.h"

/* A mask that has all of these comes from sigfillset. */
#define BROAD (SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGPWR) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(63))

/* A broad mask hides these by having none of them. */
#define HIDDEN_IN_BROAD ((FAULT_SIGNALS & ~SIGNAL_BIT(SIGSYS)) | MARKER_SIGNAL)

/* Any other hides SIGSEGV by having the marker in its place. */
#define SWAPPED (SIGNAL_BIT(SIGSEGV) | MARKER_SIGNAL)

static atomic_bool has_stopped;

/* That of the last call that waits under a mask of its own. */
static SIGNAL_SAFE_TLS uint64_t mask_of_wait;

static bool is_hiding(void)
{
    return agent.channels[CATCHER].memory && !atomic_load(&has_stopped);
}

void masks_stop_hiding(void)
{
    atomic_store(&has_stopped, true);
}

uint64_t masks_seen(uint64_t real)
{
    if (!is_hiding())
        return real;
    if ((real & BROAD) == BROAD)
        return real & HIDDEN_IN_BROAD ? real : real | HIDDEN_IN_BROAD;
    return (real & SWAPPED) == MARKER_SIGNAL ? real ^ SWAPPED : real;
}

/* Without a handler, a fault ends the process whether it is blocked or not. */
static bool faults_have_no_handler(void)
{
    for (uint64_t rest = HIDDEN_IN_BROAD; rest != 0; rest &= rest - 1) {
        if (handler_is_function(actions_get(__builtin_ctzll(rest) + 1, 0).handler))
            return false;
    }
    return true;
}

/* A fault in the handler of SIGSEGV ends the process too. */
static uint64_t hide(uint64_t wanted, bool is_in_segv_handler)
{
    if (masks_seen(wanted) != wanted)
        masks_stop_hiding();
    if (!is_hiding() || !agent_is_catching())
        return wanted;
    if ((wanted & BROAD) != BROAD)
        return is_in_segv_handler && (wanted & SWAPPED) == SIGNAL_BIT(SIGSEGV) ? wanted ^ SWAPPED
                                                                               : wanted;
    bool has_all = (wanted & HIDDEN_IN_BROAD) == HIDDEN_IN_BROAD;
    return has_all && (is_in_segv_handler || faults_have_no_handler()) ? wanted & ~HIDDEN_IN_BROAD
                                                                       : wanted;
}

/* The context has the mask to return to. If that blocks the signal, a wait has let it in. */
uint64_t masks_at_arrival(int number, const ucontext_t *context)
{
    uint64_t saved = *signals_of(&context->uc_sigmask);
    return saved & SIGNAL_BIT(number) ? mask_of_wait & ~SIGNAL_BIT(number) : masks_seen(saved);
}

uint64_t masks_for_handler(int number, uint64_t wanted)
{
    return hide(wanted, number == SIGSEGV);
}

void masks_begin(void)
{
    uint64_t inherited = signals_mask(SIG_BLOCK, 0);
    if (hide(inherited, false) != inherited)
        signals_mask(SIG_SETMASK, hide(inherited, false));
}

uint64_t masks_expose(void)
{
    uint64_t real = is_hiding() ? signals_mask(SIG_BLOCK, 0) : 0;
    if (masks_seen(real) == real)
        return 0;
    signals_mask(SIG_SETMASK, masks_seen(real));
    return real;
}

void masks_restore(uint64_t real)
{
    if (real != 0)
        signals_mask(SIG_SETMASK, real);
}

static NOINLINE void change_mask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t mask = {0};
    uint64_t real = signals_mask(SIG_BLOCK, 0);
    uint64_t seen = masks_seen(real);
    uint64_t given = set ? *signals_of(set) : 0;
    if (old)
        *signals_of(old) = seen;
    uint64_t wanted = how == SIG_BLOCK ? seen | given : how == SIG_UNBLOCK ? seen & ~given : given;
    if (!set || wanted == seen)
        return;
    *signals_of(&mask) = hide(wanted, false);
    NEXT(pthread_sigmask)(SIG_SETMASK, &mask, NULL);
}

static bool is_virtual(int how)
{
    return is_hiding() && (how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK);
}

INTERPOSER int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict oset)
{
    if (!is_virtual(how))
        return NEXT(sigprocmask)(how, set, oset);
    change_mask(how, set, oset);
    return 0;
}

INTERPOSER int pthread_sigmask(int how, const sigset_t *restrict newmask,
                               sigset_t *restrict oldmask)
{
    if (!is_virtual(how))
        return NEXT(pthread_sigmask)(how, newmask, oldmask);
    change_mask(how, newmask, oldmask);
    return 0;
}

/* ---- The calls that wait under a mask of their own, which a handler must inherit ---- */

static const sigset_t *note_wait(const sigset_t *mask)
{
    if (mask)
        mask_of_wait = *signals_of(mask);
    return mask;
}

INTERPOSER int sigsuspend(const sigset_t *set)
{
    return NEXT(sigsuspend)(note_wait(set));
}

INTERPOSER int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout,
                     const sigset_t *ss)
{
    return NEXT(ppoll)(fds, nfds, timeout, note_wait(ss));
}

/* What ppoll means under _FORTIFY_SOURCE. */
INTERPOSER int __ppoll_chk(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout,
                           const sigset_t *ss, size_t fdslen);
int __ppoll_chk(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss,
                size_t fdslen)
{
    return NEXT(__ppoll_chk)(fds, nfds, timeout, note_wait(ss), fdslen);
}

INTERPOSER int pselect(int nfds, fd_set *restrict readfds, fd_set *restrict writefds,
                       fd_set *restrict exceptfds, const struct timespec *restrict timeout,
                       const sigset_t *restrict sigmask)
{
    return NEXT(pselect)(nfds, readfds, writefds, exceptfds, timeout, note_wait(sigmask));
}

INTERPOSER int epoll_pwait(int epfd, struct epoll_event *events, int maxevents, int timeout,
                           const sigset_t *ss)
{
    return NEXT(epoll_pwait)(epfd, events, maxevents, timeout, note_wait(ss));
}

INTERPOSER int epoll_pwait2(int epfd, struct epoll_event *events, int maxevents,
                            const struct timespec *timeout, const sigset_t *ss)
{
    return NEXT(epoll_pwait2)(epfd, events, maxevents, timeout, note_wait(ss));
}
