/* Fails each allocation in turn, in the parts of the core whose folders have no such test. */
#include <err.h>
#include <framewright/crash.h>
#include <framewright/profile.h>
#include <framewright/replay.h>
#include <framewright/unwind.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "support/failing_allocations.h"

extern const char __ehdr_start[];

static __attribute__((no_sanitize("address"))) bool read_own(void *context, uint64_t address,
                                                             void *buffer, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++)
        ((char *)buffer)[i] = ((const volatile char *)(uintptr_t)address)[i];
    return true;
}

static fw_status use_target(fw_error *error)
{
    fw_target *target;
    TRY(fw_target_create(&(fw_target_options){sizeof(fw_target_options), .read = read_own}, &target,
                         error));
    fw_status status =
        fw_target_add_module(target, "/proc/self/exe", (uintptr_t)__ehdr_start, error);
    fw_target_destroy(target);
    return status;
}

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return true;
}

static fw_status use_profiler(fw_error *error)
{
    fw_profiler *profiler;
    TRY(fw_profiler_create(NULL, &profiler, error));
    fw_status status =
        fw_profiler_start(profiler, error) ?: fw_profiler_drain(profiler, discard, NULL, error);
    fw_profiler_destroy(profiler);
    return status;
}

static void give_up(void *context)
{
    (void)context;
    fw_replay_fail("no memory is short here");
}

static fw_status use_dump(fw_error *error)
{
    static const char section[100000];
    fw_replay *dump, *loaded = NULL;
    const char *path = NULL;
    fw_status status = fw_replay_protect("test", give_up, NULL, &dump, error);
    if (!dump)
        return status;
    status = fw_replay_add(dump, "large", section, sizeof section, error);
    status = status ?: fw_replay_save(dump, P_tmpdir, &path, error);
    if (status == FW_OK) {
        status = fw_replay_load(path, "test", &loaded, error);
        unlink(path);
    }
    fw_replay_destroy(loaded);
    fw_replay_destroy(dump);
    return status;
}

static fw_status use_all(fw_error *error)
{
    TRY(fw_crash_install(NULL, error));
    TRY(fw_crash_annotate("key", "value", error));
    TRY(fw_unwind_load_debug_frames(error));
    TRY(use_target(error));
    TRY(use_profiler(error));
    return use_dump(error);
}

int main(void)
{
    long failures = 0;
    for (long failing = 0, kept = 0; countdown <= 0; failing++) {
        fw_error error = {0};
        countdown = failing;
        fw_status status = use_all(&error);
        kept = failing == 0 ? live_blocks : kept;
        failures += status != FW_OK;
        if (live_blocks > kept ||
            (status != FW_OK && (failing == 0 || !strstr(error.message, "memory"))))
            errx(1, "allocation %ld: %ld blocks leak; %s", failing, live_blocks - kept,
                 error.message);
    }
    return failures < 5;
}
