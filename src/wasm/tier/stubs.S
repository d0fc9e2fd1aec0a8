/* The ways into and out of compiled code. crossing.c has the layouts that these know. */
#define FLOATS 56
#define REGISTERS_SIZE 120
#define FUNCTION_INSTANCE 8

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
.endm

/* Keeps the caller's instance and memory, and takes those of the function in rax. */
.macro take_instance
    save %r14
    save %r15
    save %rbx
    mov FUNCTION_INSTANCE(%rax), %r14
    mov (%r14), %r15
.endm

.macro return_instance
    restore %rbx
    restore %r15
    restore %r14
.endm

.macro each_argument integer, float
    .set at, 0
    .irp register, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10
    \integer \register
    .set at, at + 8
    .endr
    .irp register, %xmm0, %xmm1, %xmm2, %xmm3, %xmm4, %xmm5, %xmm6, %xmm7
    \float \register
    .set at, at + 8
    .endr
.endm

.macro load register
    movq at(%rbx), \register
.endm

.macro store register
    movq \register, at(%rsp)
.endm

    .text

/* void tier_enter(function, code, registers) */
function tier_enter
    mov %rdi, %rax
    take_instance
    mov %rsi, %r11
    mov %rdx, %rbx
    each_argument load, load
    call *%r11
    mov %rax, (%rbx)
    movq %xmm0, FLOATS(%rbx)
    return_instance
    ret
end tier_enter

/* The entry of a function that has no code. */
function tier_leave
    sub $REGISTERS_SIZE, %rsp
    .cfi_adjust_cfa_offset REGISTERS_SIZE
    each_argument store, store
    mov %rax, %rdi
    mov %rsp, %rsi
    call tier_call_out
    movq %rax, %xmm0
    add $REGISTERS_SIZE, %rsp
    .cfi_adjust_cfa_offset -REGISTERS_SIZE
    ret
end tier_leave

/* Stands in for the entry of another instance's function. */
function tier_cross
    take_instance
    call *(%rax)
    return_instance
    ret
end tier_cross

/* Takes the cause in esi, and any alignment of the stack. */
function tier_trap
    save %rbp
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    and $-16, %rsp
    mov %r14, %rdi
    call wasm_trap
    int3
end tier_trap

    .section .note.GNU-stack, "", @progbits
