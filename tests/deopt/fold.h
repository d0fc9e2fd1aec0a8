/* The tests' interpreter. Running a frame folds its callee's result, its place and its values into
 * a number, so any wrong bit shows in the outermost frame's result. */
#ifndef DEOPT_FOLD_H
#define DEOPT_FOLD_H

#include <framewright/deopt.h>

static inline uint64_t fold(uint64_t sum, uint64_t number)
{
    sum = (sum ^ number) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 29;
}

static inline uint64_t run_frames(const fw_exit_frame *frames, size_t count)
{
    uint64_t result = 0;
    while (count-- > 0) {
        const fw_exit_frame *frame = &frames[count];
        result = fold(fold(result, frame->function), frame->position);
        for (uint32_t i = 0; i < frame->value_count; i++) {
            const fw_value *value = &frame->values[i];
            result = fold(fold(result, 2U * value->type + value->is_dead), value->bits);
        }
    }
    return result;
}

#endif
