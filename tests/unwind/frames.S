/* Functions that call their argument from an unusual frame. */
.macro function name
    .globl \name
    .type \name, @function
\name:
.endm

.macro with_table name, directives:vararg
    function \name
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    \directives
    call *%rdi
    nop
    pop %rbx
    ret
    .cfi_endproc
.endm

    .text
    with_table with_unmatched_restore, .cfi_escape 0x0b
    with_table with_looping_expression, .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff
    with_table with_lost_register, .cfi_def_cfa %rax, 8
    with_table with_unreadable_frame, .cfi_escape 0x0f, 1, 0x38
    with_table with_no_progress, .cfi_def_cfa_offset 0
    with_table with_itself_as_caller, .cfi_escape 0x16, 16, 2, 0x80, 0 /* the return address is pc */
    with_table with_endless_callers, .cfi_escape 0x16, 16, 4, 0x80, 0, 0x31, 0x27 /* pc ^ 1 */
    with_table with_no_caller, .cfi_undefined %rip

    function with_smashed_return
    .cfi_startproc
    push (%rsp)
    .cfi_def_cfa_offset 16
    movq $0x41414141, 8(%rsp)
    call *%rdi
    pop (%rsp)
    ret
    .cfi_endproc

/* As the dynamic linker's lazy binding has it. */
    function with_cfa_in_rbx
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-64, %rsp
    call *%rdi
    mov %rbx, %rsp
    pop %rbx
    ret
    .cfi_endproc

/* Its frame holds a stale return address, which a search of the stack would take. */
    function without_table
    lea 1f(%rip), %rax
    push %rax
    call *%rdi
1:  pop %rax
    ret

/* Its way back cannot be read off its instructions. */
    function with_frame_record
    push %rbp
    mov %rsp, %rbp
    call *%rdi
    xor %eax, %eax
    add %rax, %rsp
    pop %rbp
    ret

    function without_anything
    push %rbp
    xor %ebp, %ebp
    call *%rdi
    add %rbp, %rsp
    pop %rbp
    ret

/* To be copied outside every module. Like HotSpot's interpreter, it pushes the return addresses of
 * its two inner frames. Until they return, its own return address is its second argument, if any. */
    function interpreter
    push %rbp
    mov %rsp, %rbp
    push 8(%rbp)
    push %rax
    test %rsi, %rsi
    cmovz 8(%rbp), %rsi
    mov %rsi, 8(%rbp)
    .rept 2
    lea 1f(%rip), %rax
    push %rax
    push %rbp
    mov %rsp, %rbp
    .endr
    call *%rdi
    mov (%rbp), %rbp
    mov (%rbp), %rbp
    mov -8(%rbp), %rax
    mov %rax, 8(%rbp)
1:  leave
    ret
    function interpreter_end

    .section .note.GNU-stack, "", @progbits
