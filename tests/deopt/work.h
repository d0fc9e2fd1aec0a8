/* The host's side of work.cl: its states, its interpreter, and its expected results. */
#ifndef DEOPT_WORK_H
#define DEOPT_WORK_H

#include "heap.h"

enum { WORK_STEPS = 5, WORK_WORDS = 10, CELLS = 16, NEVER = 255, GUARD = 1, INTERRUPT = 2 };

static struct {
    size_t items;
    uint32_t *effects;
    uint64_t *sums;
    uint8_t *failing;
    uint64_t cells[CELLS];
    uint32_t waiter;
    void *area;
    size_t area_size;
    size_t launches, launched;
} job;

static inline uint64_t run_steps(uint64_t sum, float scale, uint32_t step)
{
    for (; step < WORK_STEPS; step++)
        sum = sum * 31 + step + (uint64_t)scale;
    return sum;
}

/* The kernel's references are a list that begins at the interpreter's own. */
static inline void list_cells(void)
{
    const struct cell *cell = own_root;
    for (size_t i = 0; i < CELLS; i++, cell = cell->links[0])
        job.cells[i] = (uintptr_t)cell;
}

static inline fw_exit_end finish_item(void *context, fw_exit *exit)
{
    (void)context;
    static unsigned long calls;
    if (calls++ % 5000 == 0)
        collect();
    const fw_value *outer = exit->frames[0].values;
    const fw_value *inner = exit->frames[1].values;
    EXPECT(exit->frame_count == 2 && number_in(outer[0].reference) == exit->item % CELLS);
    for (uint32_t i = 1; i < 7; i++)
        EXPECT(outer[i].bits == exit->item + 3 + i);
    EXPECT(inner[3].f64 == 0.5 && inner[4].is_dead);
    job.effects[exit->item] += WORK_STEPS - (uint32_t)inner[2].i32;
    job.sums[exit->item] = run_steps(inner[0].bits, inner[1].f32, (uint32_t)inner[2].i32);
    return FW_EXIT_DONE;
}

static inline fw_unit *publish_work(void)
{
    fw_states *states;
    fw_unit *unit;
    MUST(fw_states_create(&states, &error));
    for (unsigned reason = GUARD; reason <= INTERRUPT; reason++) {
        fw_states_begin(states, 10 * (size_t)reason, reason);
        fw_states_frame(states, 1, 0);
        fw_states_word(states, FW_TYPE_REFERENCE, 3);
        for (unsigned i = 4; i < WORK_WORDS; i++)
            fw_states_word(states, i % 2 ? FW_TYPE_I32 : FW_TYPE_I64, i);
        fw_states_frame(states, 2, 0);
        fw_states_word(states, FW_TYPE_I64, 0);
        fw_states_word(states, FW_TYPE_F32, 1);
        fw_states_word(states, FW_TYPE_I32, 2);
        fw_states_constant(states, FW_TYPE_F64, 0x3fe0000000000000);
        fw_states_dead(states, FW_TYPE_I32);
    }
    MUST(fw_deopt_publish_kernel(deopt, "work", states, NULL, &unit, &error));
    fw_states_destroy(states);
    return unit;
}

static inline void *zeroed_pages(size_t size)
{
    size = (size / 4096 + 1) * 4096;
    void *pages = aligned_alloc(4096, size);
    EXPECT(pages);
    return memset(pages, 0, size);
}

/* Every `period`th item fails its guard, or none if that is 0. */
static inline fw_area *begin_job(size_t items, size_t records, size_t period)
{
    fw_area *area;
    size_t size = fw_area_size(items, records, WORK_WORDS);
    job = (__typeof__(job)){items,
                            zeroed_pages(4 * items),
                            zeroed_pages(8 * items),
                            zeroed_pages(items),
                            .waiter = UINT32_MAX,
                            zeroed_pages(size),
                            size};
    for (size_t i = 0; i < items; i++)
        job.failing[i] = period && i % period == period / 2 ? (uint8_t)(i % WORK_STEPS) : NEVER;
    own_root = NULL;
    for (size_t i = CELLS; i-- > 0;) {
        struct cell *cell = new_cell(i);
        cell->links[0] = own_root;
        own_root = cell;
    }
    MUST(fw_area_create(self, job.area, items, records, WORK_WORDS, &area, &error));
    return area;
}

static inline void run_job(fw_area *area, fw_unit *kernel,
                           void (*launch)(size_t first, size_t count))
{
    for (size_t first, count;; job.launches++, job.launched += count) {
        MUST(fw_area_next(area, kernel, &first, &count, &error));
        if (count == 0)
            return;
        list_cells();
        launch(first, count);
        MUST(fw_area_finish(area, &error));
    }
}

static inline void end_job(fw_area *area)
{
    fw_area_destroy(area);
    for (size_t i = 0; i < job.items; i++) {
        EXPECT(job.effects[i] == 1000 + WORK_STEPS);
        EXPECT(job.sums[i] == run_steps(i * 0x100000001, (float)(i % 1024) * 0.5F, 0));
    }
    free(job.effects);
    free(job.sums);
    free(job.failing);
    free(job.area);
}

#endif
