/* A function whose table is written out, so that bad_input_test.py knows where each field is. */
    .text
    .globl main
    .type main, @function
main:
    lea value(%rip), %rax
    mov (%rax), %eax
    ret
.Lend:
    .size main, . - main

    .data
value:
    .long 0

    .section .eh_frame, "a", @progbits
.Lcie:
    .long 20, 0
    .byte 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0
    .long 16, . - .Lcie, main - ., .Lend - main, 0
    .long 16, . - .Lcie, .Lend - ., 0, 0

    .section .note.GNU-stack, "", @progbits
