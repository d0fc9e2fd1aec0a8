/* Hand-written switches of stack, for fibers.c. Each takes a function and the top of a stack. */
.macro call_on_stack
#ifdef __x86_64__
    push %rbx
    mov %rsp, %rbx
    mov %rsi, %rsp
    call *%rdi
    mov %rbx, %rsp
    pop %rbx
#else
    stp x19, x30, [sp, #-16]!
    mov x19, sp
    mov sp, x1
    blr x0
    mov sp, x19
    ldp x19, x30, [sp], #16
#endif
    ret
.endm

    .text
    .globl switch_with_table, switch_without_table

switch_with_table:
    .cfi_startproc
#ifdef __x86_64__
    .cfi_undefined rip
#else
    .cfi_undefined x30
#endif
    call_on_stack
    .cfi_endproc

switch_without_table:
    call_on_stack

    .section .note.GNU-stack, "", %progbits
