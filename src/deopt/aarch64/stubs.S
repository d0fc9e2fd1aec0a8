/* See deopt/machine.h. While a stub loads the registers of the compiled function's caller, its
 * table still says where the function's own are. One move of sp then drops both frames. */
#include "arch/branch_protection.inc"

#define LEAVING 256
#define LEAVING_VECTORS (LEAVING + 96)
#define LEAVING_SP (LEAVING + 160)
#define VECTOR 432
#define SIZE (VECTOR + 512)

/* Registers `first` and the next, at `base` + `first` of that size. */
.macro pair operation, class, size, base, first, second
	\operation \class\first, \class\second, [sp, #\base + \size * \first]
.endm

.macro pairs operation, class, size, base, first, second, rest:vararg
	pair	\operation, \class, \size, \base, \first, \second
	.ifnb	\rest
	pairs	\operation, \class, \size, \base, \rest
	.endif
.endm

.macro move_all operation
	pairs	\operation, x, 8, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
	pairs	\operation, x, 8, 0, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 29, 30
	pairs	\operation, q, 16, VECTOR, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	pairs	\operation, q, 16, VECTOR, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
.endm

.macro forget_all
	.cfi_def_cfa_offset 0
	.irp	n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 72, 73, 74, 75, 76, 77, 78, 79
	.cfi_restore \n
	.endr
.endm

.macro stub name, handler
	.globl	\name
	.hidden	\name
	.type	\name, %function
	.p2align 4
\name:
	.cfi_startproc
	hint	#34		/* bti c */
	sub	sp, sp, #SIZE
	.cfi_def_cfa_offset SIZE
	move_all stp
	.irp	n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	.cfi_offset \n, 8 * \n - SIZE
	.endr
	.irp	n, 8, 9, 10, 11, 12, 13, 14, 15
	.cfi_offset 64 + \n, VECTOR + 16 * \n - SIZE
	.endr
	add	x29, sp, #8 * 29
	mov	x0, sp
	bl	\handler
	tbnz	w0, #0, 1f

	move_all ldp
	.cfi_remember_state
	add	sp, sp, #SIZE
	forget_all
	ret

	.cfi_restore_state
1:	pair	ldp, x, 8, 0, 0, 1
	pairs	ldp, q, 16, VECTOR, 0, 1, 2, 3
	pairs	ldp, x, 8, (LEAVING-8*19), 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	pairs	ldp, d, 8, (LEAVING_VECTORS-8*8), 8, 9, 10, 11, 12, 13, 14, 15
	ldr	x16, [sp, #LEAVING_SP]
	mov	sp, x16
	forget_all
	ret
	.cfi_endproc
	.size	\name, . - \name
.endm

#include "deopt/stub_list.inc"
