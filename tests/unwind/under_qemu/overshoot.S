/* A function whose table describes its body, with a load between its push and the rest of its
 * prologue; and a leaf. */
    .syntax unified
    .arm
    .text
    .globl load_in_prologue, leaf
    .type load_in_prologue, %function
load_in_prologue:
    .fnstart
    stmdb sp!, {r4-r11, lr}
    .save {r4-r11, lr}
    ldr r0, [r0]
    sub sp, #204
    .pad #204
    bl leaf
    add sp, #204
    ldmia sp!, {r4-r11, pc}
    .fnend

    .type leaf, %function
    .fnstart
    nop
    nop
leaf:
    bx lr
    .fnend
    .section .note.GNU-stack, "", %progbits
