#include "deopt/threads.h"

#include "deopt/reclaim.h"
#include "deopt/scan.h"
#include "deopt/storage.h"

/* A call of fw_deopt_park or fw_deopt_unpark that has changed the thread's state. */
struct crossing {
    fw_deopt_thread *thread;
    void (*function)(void *);
    void *argument;
    struct machine *was_parked_at; /* or NULL */
    struct crossing *outer;
};

static SIGNAL_SAFE_TLS fw_deopt_thread *own_threads;
static SIGNAL_SAFE_TLS struct crossing *crossings;

static pthread_key_t end_key;
static bool has_end_key;

fw_deopt_thread *thread_attached_to(const fw_deopt *deopt)
{
    fw_deopt_thread *thread = own_threads;
    while (thread && thread->deopt != deopt)
        thread = thread->next_own;
    return thread;
}

/* A thread that was cancelled here would end with the lock. */
void wait_for_change(fw_deopt *deopt)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_cond_wait(&deopt->changed, &deopt->lock);
    pthread_setcancelstate(state, NULL);
}

void wait_for_collection(fw_deopt *deopt)
{
    if (!deopt->collecting)
        return;
    deopt->waiting_count++;
    while (deopt->collecting)
        wait_for_change(deopt);
    if (--deopt->waiting_count == 0)
        pthread_cond_broadcast(&deopt->changed);
}

static void set_poll(const fw_deopt_thread *thread, bool is_set)
{
    if (thread->options.poll && is_set)
        __atomic_fetch_or(thread->options.poll, 1, __ATOMIC_SEQ_CST);
    else if (thread->options.poll)
        __atomic_fetch_and(thread->options.poll, ~1U, __ATOMIC_SEQ_CST);
}

bool thread_want(fw_deopt_thread *thread)
{
    bool is_parked = atomic_fetch_or(&thread->flags, THREAD_IS_WANTED) & THREAD_IS_PARKED;
    if (!is_parked)
        set_poll(thread, true);
    return is_parked;
}

static void thread_park(fw_deopt_thread *thread, struct machine *machine)
{
    thread->parked_at = machine;
    if (atomic_compare_exchange_strong(&thread->flags, &(unsigned){0}, THREAD_IS_PARKED))
        return;
    fw_deopt *deopt = thread->deopt;
    pthread_mutex_lock(&deopt->lock);
    atomic_store(&thread->flags, THREAD_IS_PARKED | THREAD_IS_WANTED);
    reclaim_scan(thread);
    pthread_cond_broadcast(&deopt->changed);
    reclaim_and_unlock(deopt);
}

/* The poll word stays set until such an activation has left, by a poll or in any other way. */
static void keep_poll_for_holds(fw_deopt_thread *thread)
{
    enum { POLLS_BETWEEN_SCANS = 256 };
    bool needs_poll = false;
    for (size_t i = 0; i < thread->holds.count; i++)
        needs_poll |= thread->holds.items[i].needs_poll;
    thread->polls_to_scan = needs_poll ? POLLS_BETWEEN_SCANS : 0;
    set_poll(thread, needs_poll);
}

static void thread_unpark(fw_deopt_thread *thread)
{
    if (atomic_compare_exchange_strong(&thread->flags, &(unsigned){THREAD_IS_PARKED}, 0))
        return;
    fw_deopt *deopt = thread->deopt;
    pthread_mutex_lock(&deopt->lock);
    wait_for_collection(deopt);
    atomic_store(&thread->flags, 0);
    keep_poll_for_holds(thread);
    pthread_mutex_unlock(&deopt->lock);
}

static bool is_due(fw_deopt_thread *thread)
{
    if (thread->polls_to_scan > 0 && --thread->polls_to_scan == 0) {
        atomic_store(&thread->needs_scan, true);
        thread_want(thread);
    }
    return atomic_load(&thread->flags) == THREAD_IS_WANTED;
}

static void pause_here(void *thread, struct machine *machine)
{
    thread_park(thread, machine);
    thread_unpark(thread);
}

void thread_pause(fw_deopt_thread *thread, struct machine *machine)
{
    if (is_due(thread))
        pause_here(thread, machine);
}

void fw_deopt_safepoint(fw_deopt_thread *thread)
{
    if (is_due(thread))
        deopt_call_stub(thread, pause_here);
}

static void cross_back(void)
{
    struct crossing *crossing = crossings;
    crossings = crossing->outer;
    if (crossing->was_parked_at)
        thread_park(crossing->thread, crossing->was_parked_at);
    else
        thread_unpark(crossing->thread);
}

static __attribute__((used)) int cross_back_by_exception(int version, int actions)
{
    (void)version;
    if (actions & PERSONALITY_CLEANUP_PHASE)
        cross_back();
    return PERSONALITY_CONTINUE;
}

/* A scan notes compiled frames on a fiber, which the thread may suspend before the next one. */
static void park_anywhere(fw_deopt_thread *thread, struct machine *machine)
{
    if (UNLIKELY(!home_stack_holds(&thread->home, machine_sp(machine))))
        scan_stack(thread, machine, &(struct scan){0}, NULL);
    thread_park(thread, machine);
}

/* `machine` is NULL for the way out of a parking. */
static NOINLINE void cross(void *argument, struct machine *machine)
{
    struct crossing *crossing = argument;
    crossing->outer = crossings;
    crossings = crossing;
    if (machine)
        park_anywhere(crossing->thread, machine);
    else
        thread_unpark(crossing->thread);
    NATIVE_SET_PERSONALITY(cross_back_by_exception);
    crossing->function(crossing->argument);
    cross_back();
}

void fw_deopt_park(fw_deopt_thread *thread, void (*function)(void *), void *context)
{
    if (thread_is_parked(thread))
        function(context);
    else
        deopt_call_stub(&(struct crossing){thread, function, .argument = context}, cross);
}

void fw_deopt_unpark(fw_deopt_thread *thread, void (*function)(void *), void *context)
{
    if (thread_is_parked(thread))
        cross(&(struct crossing){thread, function, context, .was_parked_at = thread->parked_at},
              NULL);
    else
        function(context);
}

static void detach_all(void *unused)
{
    (void)unused;
    while (own_threads)
        fw_deopt_detach(own_threads);
}

static void create_end_key(void)
{
    has_end_key = pthread_key_create(&end_key, detach_all) == 0;
}

/* A thread that attaches again and again with one `stack_top` is walked once. */
static void find_home(void *argument, struct machine *machine)
{
    static SIGNAL_SAFE_TLS const void *last_top;
    static SIGNAL_SAFE_TLS struct home_stack last_home;
    fw_deopt_thread *thread = argument;
    if (!thread->options.stack_top || thread->options.stack_top != last_top)
        last_home = scan_find_home(thread, machine);
    last_top = thread->options.stack_top;
    thread->home = last_home;
}

fw_status fw_deopt_attach(fw_deopt *deopt, const fw_deopt_thread_options *options,
                          fw_deopt_thread **thread, fw_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    fw_deopt_thread_options own;
    *thread = NULL;
    TRY(options_copy(options, &own, sizeof own, error));
    if (thread_attached_to(deopt))
        return FAIL(error, FW_ERROR_BUSY, "the thread is attached already");
    pthread_once(&once, create_end_key);
    fw_deopt_thread *made =
        has_end_key && pthread_setspecific(end_key, &end_key) == 0 ? malloc(sizeof *made) : NULL;
    if (!made)
        return FAIL_MEMORY(error);
    *made = (fw_deopt_thread){deopt, own_threads, .options = own};
    storage_init(&made->storage);
    deopt_call_stub(made, find_home);
    set_poll(made, false);
    pthread_mutex_lock(&deopt->lock);
    wait_for_collection(deopt);
    made->scanned_epoch = deopt->epoch;
    list_add_after(&deopt->threads, &made->link);
    pthread_mutex_unlock(&deopt->lock);
    *thread = own_threads = made;
    return FW_OK;
}

void fw_deopt_detach(fw_deopt_thread *thread)
{
    if (!thread)
        return;
    fw_deopt *deopt = thread->deopt;
    fw_deopt_thread **own = &own_threads;
    while (*own != thread)
        own = &(*own)->next_own;
    *own = thread->next_own;
    if (!own_threads) /* or its end would call this code, which may be unloaded by then */
        pthread_setspecific(end_key, NULL);
    pthread_mutex_lock(&deopt->lock);
    list_remove(&thread->link);
    reclaim_replace_holds(thread, (hold_vector){0});
    pthread_cond_broadcast(&deopt->changed);
    reclaim_and_unlock(deopt);
    storage_deinit(&thread->storage);
    free(thread);
}
