/* See deopt/machine.h. stubs.S has the same offsets. */
#ifndef DEOPT_AARCH64_MACHINE_H
#define DEOPT_AARCH64_MACHINE_H

enum {
    MACHINE_REGISTERS = 32, /* of each class */
    MACHINE_FIRST_VECTOR = FW_AARCH64_V0,
    MACHINE_FIRST_ARGUMENT = 0,
    MACHINE_SECOND_ARGUMENT = 1,
    MACHINE_SAVED_COUNT = 20,
    MACHINE_RETURN_INDEX = 11, /* in machine_saved */
    MACHINE_RETURN_SIZE = 0,
    MACHINE_RESULTS = 1 << 0 | 1 << 1,
};

#define MACHINE_UNUSABLE (REGISTER_BIT(FW_AARCH64_LR) | REGISTER_BIT(FW_AARCH64_SP))

struct machine {
    uint64_t general[MACHINE_REGISTERS];
    struct {
        uint64_t saved[MACHINE_SAVED_COUNT];
        uint64_t sp, padding;
    } leaving;
    uint64_t vector[MACHINE_REGISTERS][2];
};

static const uint8_t machine_saved[MACHINE_SAVED_COUNT] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                                                           29, 30, 72, 73, 74, 75, 76, 77, 78, 79};

static const uint8_t machine_nop[] = {0x1f, 0x20, 0x03, 0xd5};

static inline uint64_t machine_pc(const struct machine *machine)
{
    return machine->general[FW_AARCH64_LR];
}

static inline void machine_return(struct machine *machine, const fw_result *result)
{
    memcpy(machine->general, result->integer, sizeof result->integer);
    memcpy(machine->vector, result->vector, sizeof result->vector);
}

static inline bool machine_jump(int64_t distance, uint8_t bytes[sizeof machine_nop])
{
    const int64_t reach = 1 << 27;
    uint32_t branch = 0x14000000 | ((uint32_t)(distance / 4) & 0x3ffffff);
    memcpy(bytes, &branch, sizeof branch);
    return distance % 4 == 0 && distance >= -reach && distance < reach;
}

#endif
