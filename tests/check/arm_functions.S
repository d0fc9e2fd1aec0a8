/* An entry in the index, one in .ARM.extab of each model, and a function that refuses. */
    .syntax unified
    .thumb
    .text
.macro function name
    .type \name, %function
\name:
    .fnstart
    push {r4, lr}
    .save {r4, lr}
.endm
.macro end name
    pop {r4, pc}
    .fnend
    .size \name, . - \name
.endm

    function short_entry
    end short_entry

    function long_entry
    .vsave {d8-d9}
    .pad #5000
    end long_entry

    function generic_entry
    .personality short_entry
    end generic_entry

    function bare
    .cantunwind
    end bare

    .globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
    .set __aeabi_unwind_cpp_pr0, 0
    .set __aeabi_unwind_cpp_pr1, 0
