/* Where a handler that is installed without libc returns to. Unwinders and debuggers recognize
 * these exact bytes where there is no table, and the nop keeps the address before them out of any
 * other function's table. gdb also wants the name. */
#include <cet.h>

	.text
	.globl	native_signal_return
	.hidden	native_signal_return
	.type	__restore_rt, @function
	.p2align 4
	nop
native_signal_return:
__restore_rt:
	movq	$15, %rax	/* rt_sigreturn */
	syscall
	.size	__restore_rt, . - __restore_rt

	.section .note.GNU-stack, "", @progbits
