/* The end of each architecture's stubs.S, which defines the macro `stub`. */
	.text
	.globl	deopt_stubs_start, deopt_stubs_end, __llvm_deoptimize
	.hidden	deopt_stubs_start, deopt_stubs_end
deopt_stubs_start:
	stub	deopt_exit_stub, deopt_take_exit
	stub	deopt_poll_stub, deopt_take_poll
	stub	deopt_call_stub, deopt_take_call
	stub	deopt_llvm_stub, deopt_take_llvm
deopt_stubs_end:
	.set	__llvm_deoptimize, deopt_llvm_stub

	.section .note.GNU-stack, "", %progbits
