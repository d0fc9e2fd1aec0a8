/* call_back(function), with a frame of FRAME_SIZE bytes that is full of credible return addresses.
 * Builds with different sizes have the same layout. */
    .text
    .globl call_back
    .type call_back, %function
call_back:
#ifdef __arm__
    .fnstart
    push {r4, lr}
    .save {r4, lr}
    sub sp, #FRAME_SIZE
    .pad #FRAME_SIZE
    adr r1, 2f
    mov r2, #FRAME_SIZE
1:  subs r2, #4
    str r1, [sp, r2]
    bne 1b
    blx r0
2:  add sp, #FRAME_SIZE
    pop {r4, pc}
    .fnend
#elif defined(__aarch64__)
    .cfi_startproc
    sub sp, sp, #FRAME_SIZE + 8
    .cfi_adjust_cfa_offset FRAME_SIZE + 8
    str x30, [sp, #FRAME_SIZE]
    .cfi_offset x30, -8
    adr x1, 2f
    mov x2, #FRAME_SIZE
1:  subs x2, x2, #8
    str x1, [sp, x2]
    b.ne 1b
    blr x0
2:  ldr x30, [sp, #FRAME_SIZE]
    .cfi_restore x30
    add sp, sp, #FRAME_SIZE + 8
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
#else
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
#endif
    .size call_back, . - call_back
    .section .note.GNU-stack, "", %progbits
