/* descend(depth, work): has no table, and each of its frames takes a thousand instructions to read. */
    .globl descend
    .type descend, @function
descend:
    push %rbx
    dec %edi
    jz 1f
    call descend
    jmp 2f
1:  call *%rsi
2:  .rept 1000
    inc %edx
    .endr
    pop %rbx
    ret
    .size descend, . - descend

    .section .note.GNU-stack, "", @progbits
