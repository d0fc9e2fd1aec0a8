/* WASI has no setjmp, so an error in Lua ends the program. */
#include <stdlib.h>

typedef int jmp_buf;
#define setjmp(place) 0
#define longjmp(place, value) abort()
