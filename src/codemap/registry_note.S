/* This copy's anchor and the note that leads to it (see registry.h), in one file so that a linker
 * takes both. The note's four bytes are the distance from themselves to the anchor. */
#include "arch/branch_protection.inc"

    .data
    .balign 8
    .globl registry_anchor
    .hidden registry_anchor
    .type registry_anchor, %object
    .size registry_anchor, 8
registry_anchor:
    .quad 0

    .section .note.framewright, "a", %note
    .balign 4
    .long 12, 4, 1
    .asciz "Framewright"
    .long registry_anchor - .

    .section .note.GNU-stack, "", %progbits
