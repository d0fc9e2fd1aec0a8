/* The traces of the back end. */
#include <Zydis/Zydis.h>

#include "wasm/x64/lir.h"

static void print_location(const struct x64_function *function, x64_location location, FILE *out)
{
    if (location & X64_FIXED)
        fprintf(out, "constant v%u", location ^ X64_FIXED);
    else if (location & X64_SLOT)
        fprintf(out, "slot %u", x64_info(function, location ^ X64_SLOT)->slot);
    else
        fputs(ZydisRegisterGetString(location < X64_XMM0
                                         ? ZYDIS_REGISTER_RAX + location
                                         : ZYDIS_REGISTER_XMM0 + location - X64_XMM0),
              out);
}

static void print_moves(const struct x64_function *function, uint32_t first, uint32_t count,
                        FILE *out)
{
    for (uint32_t i = first; i < first + count; i++) {
        fputs("    ", out);
        print_location(function, function->moves.items[i].to, out);
        fputs(function->moves.items[i].is_exchange ? " <-> " : " <- ", out);
        print_location(function, function->moves.items[i].from, out);
        fputc('\n', out);
    }
}

static void print_instruction(const struct x64_function *function,
                              struct x64_instruction *instruction, FILE *out)
{
    static const char *const forms[] = {
        [X64_CHOOSE] = "choose", [X64_SET] = "set",   [X64_PARAMETER] = "parameter",
        [X64_TRAP] = "trap",     [X64_JUMP] = "jump", [X64_CALL] = "call",
        [X64_RETURN] = "return", [X64_EXIT] = "exit"};
    fprintf(out, "  %s", forms[instruction->form] ?: ZydisMnemonicGetString(instruction->mnemonic));
    for (unsigned i = 0; i < COUNT_OF(instruction->values); i++) {
        if (!instruction->values[i])
            continue;
        fprintf(out, "%s v%u", i == X64_OUT_AT ? " ->" : "", instruction->values[i]);
        if (function->is_allocated && instruction->registers[i] != X64_NONE) {
            fputc(':', out);
            print_location(function, instruction->registers[i], out);
        }
    }
    struct ir_inputs inputs = x64_inputs_of(function, instruction);
    for (uint32_t i = 0; instruction->form >= X64_CALL && i < inputs.count; i++)
        fprintf(out, "%sv%u%s", i ? " " : " (", inputs.items[i], i + 1 == inputs.count ? ")" : "");
    if (instruction->kind == X64_B_MEMORY)
        fprintf(out, " [%d]", instruction->displacement);
    fputc('\n', out);
}

void x64_print(const struct x64_function *function, FILE *out)
{
    IR_EACH (block, function->graph->order) {
        const struct x64_block *own = &function->blocks[block->id];
        fprintf(out, "b%u:  ; runs %.3g times\n", block->id, (double)block->frequency);
        for (uint32_t i = 0, move = own->first_move; i < own->count; i++) {
            print_moves(function, move, own->instructions[i].move_count, out);
            move += own->instructions[i].move_count;
            if (i + 1 == own->count)
                print_moves(function, own->edge_move, own->edge_move_count, out);
            print_instruction(function, &own->instructions[i], out);
        }
    }
}

void x64_disassemble(const struct x64_code *code, FILE *out)
{
    ZydisDisassembledInstruction instruction;
    for (uint32_t offset = 0; ZYAN_SUCCESS(
             ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, offset, code->bytes + offset,
                                   code->code_size - offset, &instruction));
         offset += instruction.info.length)
        fprintf(out, "%6x  %s\n", offset, instruction.text);
}
