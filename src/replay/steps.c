/* The count of steps, and the search for the one at fault. */
#include <framewright/replay.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "replay/child.h"
#include "replay/phases.h"

/* It is shared with the children of fork, so it tells of a run that has died. */
struct fw_steps {
    _Atomic size_t count;
    size_t limit;
    bool has_passed; /* the program may reap a child before we learn its status */
    char last[sizeof((fw_culprit *)0)->description]; /* the step at the limit */
};

fw_status fw_steps_create(uint64_t limit, fw_steps **steps, fw_error *error)
{
    void *memory =
        mmap(NULL, sizeof **steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *steps = memory == MAP_FAILED ? NULL : memory;
    if (!*steps)
        return FAIL_MEMORY(error);
    (*steps)->limit = (size_t)MIN(limit, SIZE_MAX);
    return FW_OK;
}

void fw_steps_destroy(fw_steps *steps)
{
    if (steps)
        munmap(steps, sizeof *steps);
}

bool fw_steps_take(fw_steps *steps, const char *format, ...)
{
    if (!steps)
        return true;
    size_t number = ++steps->count;
    if (number != steps->limit)
        return number < steps->limit;
    struct writer out = writer_of(steps->last, sizeof steps->last - 1);
    phases_write(&out, NULL);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(steps->last + out.size, sizeof steps->last - out.size, format, arguments);
    va_end(arguments);
    return true;
}

uint64_t fw_steps_left(const fw_steps *steps)
{
    size_t count = steps ? steps->count : 0;
    return !steps || steps->limit == SIZE_MAX ? UINT64_MAX
                                              : steps->limit - MIN(count, steps->limit);
}

struct bisection {
    fw_steps *steps;
    bool (*is_right)(void *context);
    void *context;
    unsigned seconds;
};

static fw_status try_limit(const struct bisection *bisection, size_t limit, bool *is_right,
                           fw_error *error)
{
    bisection->steps->count = 0;
    bisection->steps->limit = limit;
    bisection->steps->last[0] = 0;
    bisection->steps->has_passed = false;
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        return FAIL_ERRNO(error, "cannot start a run");
    if (child == 0) {
        bisection->steps->has_passed = bisection->is_right(bisection->context);
        _exit(0);
    }
    *is_right = child_await(child, bisection->seconds, &(int){0}) && bisection->steps->has_passed;
    return FW_OK;
}

static fw_status bisect(const struct bisection *bisection, fw_culprit *culprit, fw_error *error)
{
    const fw_steps *steps = bisection->steps;
    bool has_passed;
    TRY(try_limit(bisection, SIZE_MAX, &has_passed, error));
    *culprit = (fw_culprit){.total = steps->count};
    if (has_passed)
        return FW_OK;
    TRY(try_limit(bisection, 0, &has_passed, error));
    if (!has_passed)
        return FAIL(error, FW_ERROR_MISMATCH, "the run is wrong even with no step");
    size_t right = 0;
    size_t wrong = (size_t)culprit->total + 1;
    while (wrong - right > 1) {
        size_t limit = right + (wrong - right) / 2;
        TRY(try_limit(bisection, limit, &has_passed, error));
        *(has_passed ? &right : &wrong) = limit;
        if (!has_passed)
            memcpy(culprit->description, steps->last, sizeof steps->last);
    }
    if (wrong > culprit->total)
        return FAIL(error, FW_ERROR_MISMATCH, "the same run was wrong once, and then right");
    culprit->step = wrong;
    return FW_OK;
}

fw_status fw_steps_bisect(fw_steps *steps, bool (*is_right)(void *context), void *context,
                          unsigned seconds, fw_culprit *culprit, fw_error *error)
{
    size_t count = steps->count;
    size_t limit = steps->limit;
    fw_status status =
        bisect(&(struct bisection){steps, is_right, context, seconds}, culprit, error);
    steps->count = count;
    steps->limit = limit;
    return status;
}
