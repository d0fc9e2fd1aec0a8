/* It faults where no walk can find its caller: it has no table, no frame pointer, and no way out. */
    .text
    .globl fault_without_trace
fault_without_trace:
    xor %ebp, %ebp
    movq $0, (%rsp)
1:  movl $1, (%rbp)
    jmp 1b
    .section .note.GNU-stack, "", @progbits
