/* A runtime that does nothing with its exits. */
#ifndef FUZZ_DEOPT_H
#define FUZZ_DEOPT_H

#include <framewright/deopt.h>
#include <stdlib.h>

#include "fuzz.h"

static fw_deopt *deopt;
static fw_deopt_thread *attached;

static fw_exit_end resume(void *context, fw_exit *exit)
{
    (void)context, (void)exit;
    return FW_EXIT_DONE;
}

static void fail(void *context, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)context, (void)exit, (void)status, (void)error;
    abort();
}

static void *allocate(void *context, const fw_exit_object *object)
{
    (void)object;
    return context;
}

static void fill(void *context, const fw_exit_object *object)
{
    (void)context, (void)object;
}

static inline void start_once(void)
{
    static fw_jit *jit;
    fw_deopt_options options = {sizeof options, resume, fail, allocate, .fill = fill};
    if (!jit && (fw_jit_create(NULL, &jit, NULL) != FW_OK ||
                 fw_deopt_create(jit, &options, &deopt, NULL) != FW_OK ||
                 fw_deopt_attach(deopt, NULL, &attached, NULL) != FW_OK))
        abort();
}

#endif
