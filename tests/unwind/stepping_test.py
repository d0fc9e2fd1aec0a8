"""Compares walks with a shadow stack at every instruction of real programs."""

import os
import unittest

from harness import WITH_CORE
from stepping import HERE, SteppingCase


class Stepping(SteppingCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = cls.build("library.so", "-O2", "-shared", "-fPIC", HERE / "library.c")
        cls.tracer = cls.build("tracer", "-O2", HERE / "from_outside.c", cls.inside[1], *WITH_CORE)

    def step_from_inside(self, compiler, source, flags, **variables):
        program = self.build_stepped(*flags, HERE / source, compiler=compiler)
        is_static = any("-static" in flag for flag in flags)
        # Each throw passes through libgcc's known places. With libgcc 12, the eight builds of the C++
        # program take 418 to 972 steps there, and the builds of the C program take none.
        bound = {"max_excused": 1000} if source.endswith(".cc") else {}
        return self.expect_right(program, *([] if is_static else [self.library]),
                                 env=os.environ | variables, **bound)

    def test_a_handlers_walks_are_right_at_a_million_instructions(self):
        programs = [("gcc", "shapes.c"), ("clang-19", "shapes.c")]
        programs += [("g++", "objects.cc"), ("clang++-19", "objects.cc")]
        steps = 0
        for compiler, source in programs:
            for level in "-O0", "-O2":
                for pointer in "-fomit-frame-pointer", "-fno-omit-frame-pointer":
                    # Half the steps of C++ would be the dynamic linker's, and the same in each build.
                    is_lazy = source == "shapes.c" or (level, pointer) == ("-O2", "-fomit-frame-pointer")
                    binding = {} if is_lazy else {"LD_BIND_NOW": "1"}
                    with self.subTest(compiler=compiler, level=level, pointer=pointer):
                        steps += self.step_from_inside(compiler, source, [level, pointer], **binding)
        print(f"{steps} instructions, {self.excused} of them in known places")
        self.assertGreater(steps, 1_000_000)

    def test_they_are_right_however_the_program_is_built(self):
        cases = [
            ("gcc", "shapes.c", "-O2 -static"),
            ("gcc", "shapes.c", "-O2 -static-pie"),
            ("gcc", "shapes.c", "-Os -no-pie -fno-pie"),
            ("gcc", "shapes.c", "-O3 -fcf-protection -Wl,-z,ibtplt -fstack-clash-protection"),
            ("gcc", "shapes.c", "-O2 -Wl,--no-eh-frame-hdr"),
            ("gcc", "shapes.c", "-O2 -Wl,--no-ld-generated-unwind-info"),
            ("gcc", "shapes.c", "-O2 -g -fno-asynchronous-unwind-tables"),
            ("gcc", "shapes.c", "-O2 -fno-dwarf2-cfi-asm -fstack-protector-all"),
            ("clang-19", "shapes.c", "-O2 -g -fno-asynchronous-unwind-tables"),
            ("clang-19", "shapes.c", "-O2 -fuse-ld=lld"),
            ("clang-19", "shapes.c", "-Oz -fuse-ld=lld -fstack-clash-protection"),
        ]
        for compiler, source, flags in cases:
            with self.subTest(compiler=compiler, flags=flags):
                self.step_from_inside(compiler, source, flags.split())

    def test_a_target_is_right_from_its_first_instruction_through_signals_and_threads(self):
        for flags in [], ["-static"]:
            with self.subTest(flags=flags):
                program = self.build("transfers", "-O2", *flags, HERE / "transfers.c", "-pthread")
                self.expect_right(self.tracer, program)


if __name__ == "__main__":
    unittest.main()
