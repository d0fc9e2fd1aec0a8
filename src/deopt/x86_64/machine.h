/* See deopt/machine.h. stubs.S has the same offsets. */
#ifndef DEOPT_X86_64_MACHINE_H
#define DEOPT_X86_64_MACHINE_H

enum {
    MACHINE_REGISTERS = 16, /* of each class */
    MACHINE_FIRST_VECTOR = FW_X86_64_XMM0,
    MACHINE_FIRST_ARGUMENT = FW_X86_64_RDI,
    MACHINE_SECOND_ARGUMENT = FW_X86_64_RSI,
    MACHINE_SAVED_COUNT = 7,
    MACHINE_RETURN_INDEX = 6, /* in machine_saved */
    MACHINE_RETURN_SIZE = 8,  /* of the stack, which the call has taken and the return frees */
    MACHINE_UNUSABLE = 1 << FW_X86_64_RSP,
    MACHINE_RESULTS = 1 << FW_X86_64_RAX | 1 << FW_X86_64_RDX,
};

struct machine {
    uint64_t general[MACHINE_REGISTERS];
    uint64_t vector[MACHINE_REGISTERS][2];
    struct {
        uint64_t saved[MACHINE_SAVED_COUNT];
        uint64_t sp;
        uint64_t is_extended;
    } leaving;
    uint64_t frame_record[2];
};

static const uint8_t machine_saved[MACHINE_SAVED_COUNT] = {
    FW_X86_64_RBX, FW_X86_64_RBP, FW_X86_64_R12,    FW_X86_64_R13,
    FW_X86_64_R14, FW_X86_64_R15, FW_X86_64_R15 + 1};

static const uint8_t machine_nop[] = {0x0f, 0x1f, 0x44, 0x00, 0x00};

static inline uint64_t machine_pc(const struct machine *machine)
{
    return machine->frame_record[1];
}

static inline void machine_return(struct machine *machine, const fw_result *result)
{
    machine->general[FW_X86_64_RAX] = result->integer[0];
    machine->general[FW_X86_64_RDX] = result->integer[1];
    memcpy(machine->vector, result->vector, 2 * sizeof result->vector[0]);
    machine->leaving.is_extended = result->is_extended;
}

static inline bool machine_jump(int64_t distance, uint8_t bytes[sizeof machine_nop])
{
    distance -= (int64_t)sizeof machine_nop;
    bytes[0] = 0xe9;
    memcpy(bytes + 1, &distance, sizeof(int32_t));
    return distance == (int32_t)distance;
}

#endif
