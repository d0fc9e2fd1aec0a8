/* The entries that must see their caller's registers before compiled code changes them. */
	.syntax	unified
	.arm
	.text

.macro begin name
	.globl	\name
	.type	\name, %function
	.p2align 2
\name:
	.fnstart
.endm

.macro end name
	.fnend
	.size	\name, . - \name
.endm

/* Calls `target` with the same two arguments and a struct caller_state. */
.macro with_caller_state name, target
	begin	\name
	push	{r3-r11, lr}
	.save	{r3-r11, lr}
	mov	r2, sp
	bl	\target
	pop	{r3-r11, pc}
	end	\name
.endm

	with_caller_state fw_backtrace, backtrace_from_caller
	with_caller_state fw_cursor_init, cursor_init_from_caller

	.hidden	native_call_on_stack
	begin	native_call_on_stack
	push	{r11, lr}
	.save	{r11, lr}
	mov	r11, sp
	.setfp	r11, sp
	mov	sp, r2
	blx	r1
	mov	sp, r11
	pop	{r11, pc}
	end	native_call_on_stack

/* Where a handler that is installed without libc returns to. Its table describes the kernel's frame
 * for other unwinders, which look at the address before. */
	.globl	native_signal_return
	.hidden	native_signal_return
	.type	native_signal_return, %function
	.fnstart
	.save	{r0-r15}
	.pad	#160
	nop
native_signal_return:
	mov	r7, #173	/* rt_sigreturn */
	svc	#0
	end	native_signal_return

/* The assembler has each table refer to these, only so that an unwinder gets linked. Unwinders call
 * their own, and the core is to need libc alone. */
	.globl	__aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
	.hidden	__aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
__aeabi_unwind_cpp_pr0:
__aeabi_unwind_cpp_pr1:
	udf	#0

	.section .note.GNU-stack, "", %progbits
