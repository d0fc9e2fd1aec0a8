/* The entries that must see their caller's registers before compiled code changes them. */
#include <cet.h>

	.text

.macro save register
	push	%\register
	.cfi_adjust_cfa_offset 8
.endm

/* Calls `target` with the same two arguments and a struct caller_state. The registers are only
 * read, so nothing needs restoring. */
.macro with_caller_state name, target
	.globl	\name
	.type	\name, @function
	.p2align 4
\name:
	.cfi_startproc
	_CET_ENDBR
	save	rbp
	save	rbx
	save	r12
	save	r13
	save	r14
	save	r15
	mov	%rsp, %rdx
	save	rax		/* aligns the stack */
	call	\target
	add	$56, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size	\name, . - \name
.endm

	with_caller_state fw_backtrace, backtrace_from_caller
	with_caller_state fw_cursor_init, cursor_init_from_caller

	.globl	native_call_on_stack
	.hidden	native_call_on_stack
	.type	native_call_on_stack, @function
	.p2align 4
native_call_on_stack:
	.cfi_startproc
	_CET_ENDBR
	save	rbp
	.cfi_offset rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register rbp
	mov	%rdx, %rsp
	call	*%rsi
	leave
	.cfi_def_cfa rsp, 8
	.cfi_restore rbp
	ret
	.cfi_endproc
	.size	native_call_on_stack, . - native_call_on_stack

	.section .note.GNU-stack, "", @progbits
