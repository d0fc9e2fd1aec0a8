    .text
    .globl checked_load, load_instruction, out_of_bounds
checked_load:
load_instruction:
    mov (%rdi), %eax
    ret
out_of_bounds:
    mov $-1, %eax
    ret
    .section .note.GNU-stack, "", @progbits
