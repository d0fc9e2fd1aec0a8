/* The entries that must see their caller's registers before compiled code changes them. */
#include "arch/branch_protection.inc"

	.text

.macro begin name
	.globl	\name
	.type	\name, %function
	.p2align 4
\name:
	.cfi_startproc
	hint	#34		/* bti c */
.endm

.macro push_record size
	stp	x29, x30, [sp, #-\size]!
	.cfi_def_cfa_offset \size
	.cfi_offset x29, -\size
	.cfi_offset x30, 8 - \size
	mov	x29, sp
.endm

.macro pop_record_and_end name, size
	ldp	x29, x30, [sp], #\size
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_endproc
	.size	\name, . - \name
.endm

/* Calls `target` with the same two arguments and a struct caller_state. The registers are only
 * read, so nothing needs restoring. */
.macro with_caller_state name, target
	begin	\name
	push_record 96
	stp	x19, x20, [sp, #16]
	stp	x21, x22, [sp, #32]
	stp	x23, x24, [sp, #48]
	stp	x25, x26, [sp, #64]
	stp	x27, x28, [sp, #80]
	mov	x2, sp
	bl	\target
	pop_record_and_end \name, 96
.endm

	with_caller_state fw_backtrace, backtrace_from_caller
	with_caller_state fw_cursor_init, cursor_init_from_caller

	.hidden	native_call_on_stack
	begin	native_call_on_stack
	push_record 16
	.cfi_def_cfa_register x29
	mov	sp, x2
	blr	x1
	mov	sp, x29
	pop_record_and_end native_call_on_stack, 16

/* Where a handler that is installed without libc returns to. Unwinders and debuggers recognize
 * these exact instructions, and the nop keeps the address before them out of any table. */
	.globl	native_signal_return
	.hidden	native_signal_return
	.type	native_signal_return, %function
	nop
native_signal_return:
	mov	x8, #139	/* rt_sigreturn */
	svc	#0
	.size	native_signal_return, . - native_signal_return

	.section .note.GNU-stack, "", %progbits
