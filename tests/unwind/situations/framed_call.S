/* call_back(function), with a frame of FRAME_SIZE bytes that is full of credible return addresses.
 * Builds with different sizes have the same layout. */
    .text
    .globl call_back
    .type call_back, @function
call_back:
    .cfi_startproc
    sub $FRAME_SIZE, %rsp
    .cfi_adjust_cfa_offset FRAME_SIZE
    lea 2f(%rip), %rax
    mov $FRAME_SIZE / 8, %ecx
1:  mov %rax, -8(%rsp, %rcx, 8)
    loop 1b
    call *%rdi
2:  add $FRAME_SIZE, %rsp
    .cfi_adjust_cfa_offset -FRAME_SIZE
    ret
    .cfi_endproc
    .size call_back, . - call_back
    .section .note.GNU-stack, "", @progbits
