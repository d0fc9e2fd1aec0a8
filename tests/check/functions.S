/* Two functions with tables, and one without. */
#ifdef IN_DEBUG_FRAME
    .cfi_sections .debug_frame
#endif

.macro framed name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    cltd
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    framed first
    framed second

    .globl bare
    .type bare, @function
bare:
    xor %eax, %eax
    ret
    .size bare, . - bare
    .section .note.GNU-stack, "", @progbits
