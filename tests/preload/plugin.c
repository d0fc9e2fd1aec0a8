/* A library whose one busy function is called NAME. */
#include "spin.h"

#define EXPANDED_SPINNER(name, milliseconds) SPINNER(name, milliseconds)

void enter(void);

EXPANDED_SPINNER(NAME, 150)

void enter(void)
{
    NAME(NULL);
    __asm__ volatile("");
}
