/* The length of an instruction, and what it does to the flow of control. */
#ifndef PROFGEN_BINARY_DECODE_H
#define PROFGEN_BINARY_DECODE_H

#include "base/reader.h"

enum { MAX_INSTRUCTION_SIZE = 15 };

enum flow {
    FLOW_ONWARD, /* so is a conditional branch */
    FLOW_INDIRECT_JUMP,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
};

struct decoded {
    uint8_t size; /* 0 if the bytes are no instruction */
    uint8_t flow;
};

/* `code` is not empty. Any thread may call it. */
typedef struct decoded decoder(struct bytes code);

/* For an ELF machine number. NULL if it is not supported. */
decoder *decoder_for(unsigned machine);

#endif
