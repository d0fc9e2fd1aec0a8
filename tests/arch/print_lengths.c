/* For each line of hexadecimal bytes, prints the first instruction's length and whether it calls.
 */
#include <stdio.h>
#include <stdlib.h>

#include "arch/x86_64/decode.h"

int main(void)
{
    for (char line[200]; fgets(line, sizeof line, stdin);) {
        uint8_t code[X86_MAX_LENGTH] = {0};
        char *rest = line;
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = (uint8_t)strtoul(rest, &rest, 16);
        struct x86_instruction instruction;
        if (x86_decode((struct bytes){code, sizeof code}, &instruction))
            printf("%u %d\n", instruction.length, x86_is_call(&instruction));
        else
            puts("invalid");
    }
    return 0;
}
