/* See deopt/machine.h. While a stub loads the registers of the compiled function's caller, its
 * table still says where the function's own are. One move of rsp then drops both frames. */
#include <cet.h>

#define VECTOR 128
#define LEAVING 384
#define LEAVING_SP (LEAVING + 56)
#define IS_EXTENDED (LEAVING + 64)
#define RECORD 456
#define SIZE (RECORD + 16)

/* These call a macro with each register, its DWARF number, and its place in `leaving`. */
.macro each_scratch do
	\do	rax, 0
	\do	rdx, 1
	\do	rcx, 2
	\do	rsi, 4
	\do	rdi, 5
	.irp	n, 8, 9, 10, 11
	\do	r\n, \n
	.endr
.endm

.macro each_preserved do
	\do	rbx, 3, 0
	\do	rbp, 6, 1
	.irp	n, 12, 13, 14, 15
	\do	r\n, \n, (\n-10)
	.endr
.endm

.macro store register, number
	mov	%\register, 8 * \number(%rsp)
.endm

.macro save register, number, index
	store	\register, \number
	.cfi_offset \number, 8 * \number - SIZE
.endm

.macro load register, number, index
	mov	8 * \number(%rsp), %\register
.endm

.macro load_callers register, number, index
	mov	LEAVING + 8 * \index(%rsp), %\register
.endm

.macro forget register, number, index
	.cfi_restore \number
.endm

.macro stub name, handler
	.globl	\name
	.hidden	\name
	.type	\name, @function
	.p2align 4
\name:
	.cfi_startproc
	_CET_ENDBR
	push	%rbp
	.cfi_def_cfa_offset 16
	sub	$RECORD, %rsp
	.cfi_def_cfa_offset SIZE
	each_scratch store
	each_preserved save
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	movups	%xmm\n, VECTOR + 16 * \n(%rsp)
	.endr
	mov	%rsp, %rdi
	lea	RECORD(%rsp), %rbp
	.cfi_def_cfa rbp, 16
	and	$-16, %rsp
	call	\handler
	lea	-RECORD(%rbp), %rsp
	.cfi_def_cfa rsp, SIZE
	test	%al, %al
	jnz	1f

	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	movups	VECTOR + 16 * \n(%rsp), %xmm\n
	.endr
	each_scratch load
	each_preserved load
	.cfi_remember_state
	add	$SIZE - 8, %rsp
	.cfi_def_cfa_offset 8
	each_preserved forget
	ret

	.cfi_restore_state
1:	load	rax, 0
	load	rdx, 1
	movups	VECTOR(%rsp), %xmm0
	movups	VECTOR + 16(%rsp), %xmm1
	cmpq	$0, IS_EXTENDED(%rsp)
	je	2f
	fldt	VECTOR(%rsp)
2:	xor	%ecx, %ecx	/* a shadow stack, if there is one, drops our return address too */
	rdsspq	%rcx
	jrcxz	3f
	mov	$1, %ecx
	incsspq	%rcx
3:	each_preserved load_callers
	mov	LEAVING_SP(%rsp), %rsp
	.cfi_def_cfa_offset 8
	each_preserved forget
	ret
	.cfi_endproc
	.size	\name, . - \name
.endm

#include "deopt/stub_list.inc"
