/* `framewright report` on the input, in every format. */
#include "fuzz.h"
#include "report/load.h"
#include "report/naming.h"
#include "report/summary.h"
#include "report/writers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile;
    struct raw_profile raw = {"input", {data, size}, false};
    struct load_options options = {.with_timeline = true, .with_arguments = size % 2};
    FILE *out = fopen("/dev/null", "w");
    if (!out)
        abort();
    if (profile_init(&profile) && profile_load(&profile, &raw, options, NULL) == FW_OK &&
        profile_name_locations(&profile, &(struct naming_options){0}, NULL) == FW_OK &&
        !(summary_print_hottest(&profile, out) && write_folded(&profile, out) &&
          write_html(&profile, out) && write_firefox(&profile, out) && write_pprof(&profile, out)))
        abort();
    profile_deinit(&profile);
    fclose(out);
    return 0;
}
