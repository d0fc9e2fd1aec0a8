/* What `report` and `stack` do with a raw crash report. */
#ifndef FUZZ_CRASH_H
#define FUZZ_CRASH_H

#include "fuzz.h"
#include "report/crash/load.h"
#include "report/crash/naming.h"
#include "report/crash/print.h"
#include "report/crash/redact.h"

/* False if it is refused. */
static inline bool print_crash(struct bytes raw, const struct module_files *files)
{
    struct crash crash = {0};
    FILE *out = fopen("/dev/null", "w");
    bool is_loaded = crash_load(&crash, "input", raw, NULL) == FW_OK;
    if (!out || (is_loaded && !(crash_name_places(&crash, files, NULL) == FW_OK &&
                                crash_print_text(&crash, out) && crash_print_json(&crash, out))))
        abort();
    if (is_loaded) {
        crash_redact(&crash);
        if (!crash_print_text(&crash, out))
            abort();
    }
    crash_deinit(&crash);
    fclose(out);
    return is_loaded;
}

#endif
