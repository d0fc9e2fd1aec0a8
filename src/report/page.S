/* The files of the flame graph page, as C strings. */

.macro embed name, files:vararg
    .globl \name
    .hidden \name
\name:
    .irp file, \files
    .incbin "\file"
    .endr
    .byte 0
.endm

    .section .rodata
    embed page_html, page/page.html
    embed page_css, page/page.css
    embed page_js, page/tree.js, page/view.js

    .section .note.GNU-stack, "", %progbits
