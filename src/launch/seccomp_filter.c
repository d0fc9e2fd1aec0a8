/* A filter is classic BPF, whose jumps all go forward. So one pass finds every instruction that a
 * call can reach: a test of a value that is not known takes both ways. */
#include "launch/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "arch/native.h"

/* What the accumulator holds as an instruction is reached. */
struct value {
    enum { UNREACHED, KNOWN, UNKNOWN } kind;
    uint32_t number;
};

struct evaluation {
    const struct needed_call *call;
    size_t count;
    struct value at[BPF_MAXINSNS];
};

static struct value known(uint32_t number)
{
    return (struct value){KNOWN, number};
}

static void reach(struct evaluation *evaluation, size_t index, struct value value)
{
    if (index >= evaluation->count)
        return; /* the kernel refuses such a filter */
    struct value *before = &evaluation->at[index];
    bool agrees = before->kind == value.kind && before->number == value.number;
    *before = before->kind == UNREACHED || agrees ? value : (struct value){.kind = UNKNOWN};
}

static struct value load(const struct needed_call *call, uint32_t offset)
{
    const size_t first = offsetof(struct seccomp_data, args);
    if (offset == offsetof(struct seccomp_data, nr))
        return known((uint32_t)call->number);
    if (offset == offsetof(struct seccomp_data, arch))
        return known(NATIVE_ARCH->elf_machine | __AUDIT_ARCH_LE |
                     (sizeof(void *) == 8 ? __AUDIT_ARCH_64BIT : 0));
    if (call->first != ANY_ARGUMENT && (offset == first || offset == first + sizeof(uint32_t)))
        return known(offset == first ? (uint32_t)call->first : 0);
    return (struct value){.kind = UNKNOWN};
}

static bool holds(struct sock_filter test, uint32_t number)
{
    switch (BPF_OP(test.code)) {
    case BPF_JEQ:
        return number == test.k;
    case BPF_JGT:
        return number > test.k;
    case BPF_JGE:
        return number >= test.k;
    default:
        return number & test.k;
    }
}

static void jump(struct evaluation *evaluation, size_t next, struct sock_filter test,
                 struct value value)
{
    if (BPF_OP(test.code) == BPF_JA) {
        reach(evaluation, next + test.k, value);
        return;
    }
    bool is_known = value.kind == KNOWN && BPF_SRC(test.code) == BPF_K;
    if (!is_known || holds(test, value.number))
        reach(evaluation, next + test.jt, value);
    if (!is_known || !holds(test, value.number))
        reach(evaluation, next + test.jf, value);
}

static struct value after(const struct needed_call *call, struct sock_filter step,
                          struct value value)
{
    if (step.code == (BPF_LD | BPF_W | BPF_ABS))
        return load(call, step.k);
    if (step.code == (BPF_ALU | BPF_AND | BPF_K) && value.kind == KNOWN)
        return known(value.number & step.k);
    bool keeps_accumulator = BPF_CLASS(step.code) == BPF_ST || BPF_CLASS(step.code) == BPF_STX ||
                             BPF_CLASS(step.code) == BPF_LDX || step.code == (BPF_MISC | BPF_TAX);
    return keeps_accumulator ? value : (struct value){.kind = UNKNOWN};
}

/* The agent copes with an error from any call but those on which its handlers rest. */
static bool is_harmless(const struct needed_call *call, struct sock_filter end)
{
    uint32_t action = end.k & SECCOMP_RET_ACTION_FULL;
    bool may_fail = call->number != SYS_rt_sigreturn && call->number != SYS_rt_sigprocmask &&
                    call->number != SYS_futex && call->number != SYS_getpid;
    return BPF_RVAL(end.code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            (action == SECCOMP_RET_ERRNO && may_fail));
}

static bool survives(struct bytes filter, const struct needed_call *call)
{
    struct evaluation evaluation = {
        call, MIN(filter.size / sizeof(struct sock_filter), BPF_MAXINSNS), .at[0] = known(0)};
    for (size_t i = 0; i < evaluation.count; i++) {
        struct sock_filter step;
        memcpy(&step, filter.data + i * sizeof step, sizeof step);
        struct value value = evaluation.at[i];
        if (value.kind == UNREACHED)
            continue;
        if (BPF_CLASS(step.code) == BPF_RET && !is_harmless(call, step))
            return false;
        if (BPF_CLASS(step.code) == BPF_JMP)
            jump(&evaluation, i + 1, step, value);
        else if (BPF_CLASS(step.code) != BPF_RET)
            reach(&evaluation, i + 1, after(call, step, value));
    }
    return true;
}

const struct needed_call *seccomp_filter_find_fatal(struct bytes filter,
                                                    const struct needed_call *calls)
{
    while (calls->name && survives(filter, calls))
        calls++;
    return calls->name ? calls : NULL;
}
