"""Writes the functions that the benchmarks' stacks are made of: generate.py OUTPUT.c [REGISTER...]

The registers are those that functions save, if the architecture is not x86-64.
"""

import random
import sys
from pathlib import Path

FUNCTION_COUNT = 5000
PRESERVED = sys.argv[2:] or ["rbx", "rbp", "r12", "r13", "r14", "r15"]


def function(number: int, choose: random.Random) -> str:
    """Frames differ in size and saved registers, and one in ten has a frame pointer. Locals are
    left as they are, so the stack is full of stale return addresses."""
    saved = choose.sample(PRESERVED, choose.randint(0, len(PRESERVED)))
    size = 8 * choose.randint(1, 24)
    if choose.random() < 0.1:
        saved = [name for name in saved if name != "rbp"]
        local = f"local[{size} + (*path & 1)]"
    else:
        local = f"local[{size}]"
    clobbers = ", ".join(f'"{name}"' for name in [*saved, "memory"])
    filler = choose.randint(1, 120)
    padding = f".rept {filler // 4}; nop; .endr" if sys.argv[2:] else f".nops {filler}"
    return f"""
static void function_{number}(const uint16_t *path, struct probe *probe)
{{
    char {local};
    __asm__ volatile("{padding}" : : "r"(local) : {clobbers});
    functions[*path](path + 1, probe);
    __asm__ volatile("");
}}
"""


def main() -> None:
    choose = random.Random(1)
    names = "".join(f"    function_{number},\n" for number in range(FUNCTION_COUNT))
    Path(sys.argv[1]).write_text(
        '#include "stacks.h"\n'
        + "".join(function(number, choose) for number in range(FUNCTION_COUNT))
        + f"\nstack_function *const functions[] = {{\n{names}    take_probe,\n}};\n"
    )


main()
