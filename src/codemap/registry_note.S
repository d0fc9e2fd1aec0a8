/* This copy's anchor and the notes that lead to it and to the journal, in one file so that a linker
 * takes all. A note's four bytes are the distance from themselves to what it leads to. */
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
    .long 12, 4, 2
    .asciz "Framewright"
    .long journal - .

    .section .note.GNU-stack, "", %progbits
