/* A thread's protected calls form a list, but a longjmp leaves its head dangling, coroutines
 * shuffle it, and nothing tells us. So the calls that count are those that a walk finds on the
 * stack. The list serves only past the place where a broken stack ends the walk. */
#include "crash/recovery.h"

#include <setjmp.h>

#include "arch/native.h"
#include "base/error.h"
#include "base/writer.h"
#include "codemap/journal.h"
#include "crash/callbacks.h"
#include "crash/install.h"

enum {
    CALL_CODE_SIZE = 1024, /* of fw_protected_call, at most */
    CALL_FRAME_SIZE = 4096,
    MAX_LISTED_CALLS = 1 << 16,
    STACK_REACH = 1 << 30,
};

struct protection {
    struct protection_head { /* an overflowing buffer of the callee's reaches this first */
        uintptr_t check;
        uintptr_t return_address;
        struct protection *outer;
    } head;
    fw_fault_handler *handler;
    void *context;
    const fw_phase *phase;
    jmp_buf landing;
};

static struct callbacks claims;

static SIGNAL_SAFE_TLS struct {
    struct protection *innermost;
    bool is_prepared;
    struct signal_facts last; /* what the last call returned for */
} self;

static uintptr_t check_of(uint64_t protection, uint64_t return_address)
{
    return ~(uintptr_t)(protection + return_address);
}

static NOINLINE fw_status prepare(fw_error *error)
{
    TRY(install_handlers_once(error));
    TRY(fw_crash_attach(error));
    self.is_prepared = true;
    return FW_OK;
}

/* Without printf, whose locale may be what the function has broken. */
static NOINLINE fw_status fail_by_fault(fw_error *error)
{
    if (!error)
        return FW_ERROR_FAULT;
    struct writer out = writer_of(error->message, sizeof error->message);
    write_text(&out, signal_name(self.last.number));
    if (signal_has_address(&self.last)) {
        write_text(&out, " at 0x");
        write_hex(&out, self.last.address, 0);
    }
    write_text(&out, ": ");
    write_string(&out, signal_cause(&self.last) ?: "a fault");
    error->offset = FW_NO_OFFSET;
    return FW_ERROR_FAULT;
}

/* A sanitizer would move the record off the stack. */
UNSANITIZED fw_status fw_protected_call(void (*function)(void *context), fw_fault_handler *handler,
                                        void *context, fw_error *error)
{
    if (UNLIKELY(!self.is_prepared))
        TRY(prepare(error));
    struct protection call;
    call.head.return_address =
        (uintptr_t)__builtin_return_address(0) & ~(uintptr_t)NATIVE_MODE_BITS;
    call.head.outer = self.innermost;
    call.handler = handler;
    call.context = context;
    call.phase = journal_thread.innermost;
    if (_setjmp(call.landing) != 0)
        return fail_by_fault(error);
    call.head.check = check_of((uintptr_t)&call, call.head.return_address);
    atomic_signal_fence(memory_order_seq_cst);
    self.innermost = &call;
    NATIVE_SET_PERSONALITY(leave_by_exception);
    function(context);
    self.innermost = call.head.outer;
    *(volatile uintptr_t *)&call.head.check = 0;
    return FW_OK;
}

/* The public name may stand for a PLT stub. */
static __typeof__(fw_protected_call) own_protected_call __attribute__((alias("fw_protected_call")));

_Noreturn void recovery_return(struct protection *call, const struct incident *incident)
{
    const ucontext_t *context = incident->fault.ucontext;
    self.last = incident->facts;
    self.innermost = call->head.outer;
    call->head.check = 0;
    journal_thread.innermost = call->phase;
    native_context_keep_rounding(context);
    signals_mask(SIG_SETMASK, *signals_of(&context->uc_sigmask));
    longjmp(call->landing, 1);
}

/* Goes through the live protected calls, the innermost first. */
struct call_finder {
    fw_cursor cursor;
    struct local_memory memory;
    bool stays_in_handler;
    struct protection *listed; /* the next to try once the walk has ended */
    unsigned listed_count;
};

static bool read_head(struct call_finder *finder, uint64_t address, struct protection_head *head)
{
    return local_memory_read(&finder->memory, address, head, sizeof *head) &&
           head->check == check_of(address, head->return_address);
}

/* The cursor is on the caller of the frame that starts at `sp`. */
static struct protection *record_in_frame(struct call_finder *finder, uint64_t sp)
{
    uint64_t end = MIN(fw_cursor_sp(&finder->cursor), sp + CALL_FRAME_SIZE);
    struct protection_head head;
    for (uint64_t at = sp; at + sizeof(struct protection) <= end; at += sizeof head.check) {
        if (read_head(finder, at, &head) && head.return_address == fw_cursor_pc(&finder->cursor)) {
            finder->listed = head.outer;
            return pointer_at(at);
        }
    }
    return NULL;
}

/* Pages that cannot be read lie between stacks. A wild sp says nothing. */
static bool is_on_stack(const struct protection *call, uint64_t sp)
{
    uint64_t distance = (uintptr_t)call - sp;
    return !kernel_page_is_readable(sp) ||
           (distance < STACK_REACH &&
            kernel_bytes_are_readable((struct bytes){pointer_at(sp), (size_t)distance}));
}

static struct protection *next_listed(struct call_finder *finder)
{
    struct protection_head head;
    while (finder->listed_count++ < MAX_LISTED_CALLS &&
           read_head(finder, (uintptr_t)finder->listed, &head)) {
        struct protection *call = finder->listed;
        finder->listed = head.outer;
        if (is_on_stack(call, fw_cursor_sp(&finder->cursor)))
            return call;
    }
    return NULL;
}

static struct protection *next_call(struct call_finder *finder)
{
    fw_cursor *cursor = &finder->cursor;
    uint64_t code = instruction_address(NATIVE_ARCH, (uintptr_t)own_protected_call);
    for (;;) {
        bool may_be_call = fw_cursor_pc(cursor) - code < CALL_CODE_SIZE;
        uint64_t sp = fw_cursor_sp(cursor);
        if (!fw_cursor_step(cursor))
            break;
        if (finder->stays_in_handler && fw_cursor_found_by(cursor) == FW_FOUND_BY_SIGNAL_FRAME)
            return NULL;
        struct protection *call = may_be_call ? record_in_frame(finder, sp) : NULL;
        if (call)
            return call;
    }
    return fw_cursor_end(cursor) == FW_END_OUTERMOST || finder->stays_in_handler
               ? NULL
               : next_listed(finder);
}

/* A personality routine that needs no landing pad, and so nothing of the unwinder's. */
static __attribute__((used)) int leave_by_exception(int version, int actions)
{
    (void)version;
    if (actions & PERSONALITY_CLEANUP_PHASE) {
        struct call_finder finder = {0};
        fw_cursor_init(&finder.cursor, FW_WALK_FOREIGN_CODE);
        struct protection *call = next_call(&finder);
        self.innermost = finder.listed;
        if (call)
            call->head.check = 0;
    }
    return PERSONALITY_CONTINUE;
}

static NOINLINE fw_verdict offer_to_calls(struct incident *incident, enum recovery_reach reach,
                                          bool is_decided, struct protection **call)
{
    struct call_finder finder = {.stays_in_handler = reach != REACH_ALL, .listed = self.innermost};
    fw_cursor_init_context(&finder.cursor, incident->fault.ucontext, FW_WALK_FOREIGN_CODE);
    while ((*call = next_call(&finder))) {
        fw_verdict verdict = is_decided || !(*call)->handler
                                 ? FW_FAULT_RETURN
                                 : (*call)->handler((*call)->context, &incident->fault);
        if (verdict == FW_FAULT_RETURN || verdict == FW_FAULT_RESUME)
            return verdict;
    }
    return FW_FAULT_PASS;
}

fw_verdict recovery_offer(struct incident *incident, enum recovery_reach reach,
                          struct protection **call)
{
    fw_verdict verdict = FW_FAULT_PASS;
    for (unsigned i = 0; reach != REACH_FAULT_HANDLER && i < MAX_CALLBACKS && !verdict; i++) {
        struct callback claim;
        if (callbacks_get(&claims, i, &claim))
            verdict = ((fw_fault_handler *)claim.function)(claim.context, &incident->fault);
    }
    if (verdict == FW_FAULT_RESUME)
        return verdict;
    return self.is_prepared ? offer_to_calls(incident, reach, verdict == FW_FAULT_RETURN, call)
                            : FW_FAULT_PASS;
}

fw_status fw_fault_claim(fw_fault_handler *handler, void *context, fw_error *error)
{
    if (!handler)
        return FAIL(error, FW_ERROR_ARGUMENT, "a claim needs a handler");
    TRY(install_handlers_once(error));
    return callbacks_add(&claims, (struct callback){(any_function *)handler, context, NULL})
               ? FW_OK
               : FAIL(error, FW_ERROR_BUSY, "there are %d claims already", MAX_CALLBACKS);
}

void fw_fault_unclaim(fw_fault_handler *handler, void *context)
{
    callbacks_remove(&claims, (any_function *)handler, context);
}
