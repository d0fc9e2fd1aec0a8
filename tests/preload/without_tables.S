/* descend(depth, work): each of its frames takes a thousand instructions to read. */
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

/* with_frame_pointer_at(place, work): its way back cannot be read off its instructions. */
    .globl with_frame_pointer_at
with_frame_pointer_at:
    push %rbp
    mov %rdi, %rbp
    call *%rsi
    xor %ecx, %ecx
    add %rcx, %rsp
    pop %rbp
    ret

    .section .note.GNU-stack, "", @progbits
