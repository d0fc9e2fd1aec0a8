/* Prints the address and the flow of each instruction that profgen finds in a binary. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "profgen/binary/code.h"

int main(int argc, char **argv)
{
    static const char *const flows[] = {[FLOW_ONWARD] = "on",
                                        [FLOW_INDIRECT_JUMP] = "jmpq",
                                        [FLOW_JUMP] = "jmp",
                                        [FLOW_CALL] = "callq",
                                        [FLOW_RETURN] = "retq"};
    static struct elf_file file;
    static struct code code;
    fw_error error = {.message = "usage: print_instructions BINARY"};
    if (argc != 2 || elf_file_open(&file, argv[1], &error) != FW_OK ||
        code_open(&code, &file, &error) != FW_OK)
        errx(1, "%s", error.message);
    code_add_symbols(&code, &file);
    code_sort_symbols(&code);
    for (place at = code_round_up(&code, OUTSIDE); at < code.end; at = code_next(&code, at))
        printf("%" PRIx64 " %s\n", code.origin + at, flows[code_flow(&code, at)]);
}
