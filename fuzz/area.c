/* The input as what a kernel has left in a save area of 8 items, with 4 records of 2 words. */
#include <string.h>

#include "deopt.h"

enum { ITEMS = 8, RECORDS = 4, WORDS = 2 };

static fw_unit *publish_kernel(void)
{
    fw_states *states;
    fw_unit *unit;
    if (fw_states_create(&states, NULL) != FW_OK)
        abort();
    for (unsigned at = 0; at < WORDS; at++) {
        fw_states_begin(states, at, 1);
        fw_states_frame(states, 1, 0);
        fw_states_word(states, FW_TYPE_REFERENCE, at);
    }
    if (fw_deopt_publish_kernel(deopt, "kernel", states, NULL, &unit, NULL) != FW_OK)
        abort();
    fw_states_destroy(states);
    return unit;
}

static void clear(void *argument, void **const *references, size_t count)
{
    (void)argument;
    while (count-- > 0)
        *references[count] = NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fw_unit *kernel;
    start_once();
    kernel = kernel ?: publish_kernel();
    size_t whole = fw_area_size(ITEMS, RECORDS, WORDS), first, count;
    uint8_t *memory = malloc(whole);
    uint64_t exits = fw_deopt_exit_count(deopt, 1);
    fw_area *area;
    if (fw_area_create(attached, memory, ITEMS, RECORDS, WORDS, &area, NULL) != FW_OK ||
        fw_area_next(area, kernel, &first, &count, NULL) != FW_OK)
        abort();
    memcpy(memory, data, size < whole ? size : whole);
    fw_deopt_collect(attached, clear, NULL, NULL);
    fw_error error;
    fw_status status =
        fw_area_finish(area, &error) ?: fw_area_next(area, kernel, &first, &count, &error);
    if ((status == FW_OK ? first + count > ITEMS : error.offset >= whole) ||
        fw_deopt_exit_count(deopt, 1) - exits > RECORDS)
        abort();
    fw_area_destroy(area);
    free(memory);
    return 0;
}
