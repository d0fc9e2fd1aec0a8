/* What aarch64.cc publishes: a function as data, with a label at the end of each step.
 * long function(void (*callee)(void), long way), which returns the selector if it catches. */
    .section .rodata
    .balign 4
.macro mark name
    .globl \name
\name:
.endm

    mark code_start
    hint #25 /* paciasp */
    mark after_signing
    stp x29, x30, [sp, #-16]!
    mark after_record
    mov x29, sp
    mark after_pointer
    sub sp, sp, #32
    mark after_growing
    stp x19, x20, [sp]
    mark after_saving
    str d8, [sp, #16]
    mark after_saving_vector
    mov x19, x1
    mov x20, #20
    fmov d8, #-1.0
    sub sp, sp, x1
    mark after_alloca
    blr x0
    mark after_call
    mov x0, #0
    cbnz x19, 1f
    sub sp, x29, #32
    mark after_first_sp
    ldr d8, [sp, #16]
    ldp x19, x20, [sp], #32
    mark after_first_shrinking
    ldp x29, x30, [sp], #16
    mark after_first_record
    hint #29 /* autiasp */
    mark after_first_check
    ret
    mark pad
    mov x0, x1
1:  ldr d8, [x29, #-16]
    ldp x19, x20, [x29, #-32]
    mov sp, x29
    mark after_second_sp
    ldp x29, x30, [sp], #16
    mark after_second_record
    hint #29
    mark after_second_check
    ret
    mark code_end
    .section .note.GNU-stack, "", %progbits
