"""C++ exceptions under both unwinders, however the program is linked and wherever code lies."""

import os
import re
import unittest
from pathlib import Path

from harness import WITH_CORE, WITH_LLVM_UNWINDER, WITH_SHARED_CORE, WITH_SUPPORT, Case, run

HERE = Path(__file__).parent
PLACEMENTS = ["allocated", "reserved", "elsewhere"]


class Exceptions(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = ["-O2", "-c", WITH_CORE[0], WITH_SUPPORT]
        cls.compiled = cls.build("throws.o", *flags, HERE / "throws.cc", compiler="g++")

    def expect_caught(self, flags, *arguments):
        program = self.build("throws", self.compiled, *flags, compiler="g++")
        for placement in PLACEMENTS:
            with self.subTest(flags=flags, placement=placement):
                result = run(program, placement, *arguments)
                self.assertEqual((result.stdout, result.stderr), ("done\n", ""))
        return program

    def unwinder_of(self, program):
        bindings = run(program, "allocated", env=os.environ | {"LD_DEBUG": "bindings"}).stderr
        return re.search(r"libstdc\+\+.* to \S*/(\S+) .*_Unwind_RaiseException", bindings)[1]

    def test_libgcc_throws_lands_and_exits_threads(self):
        self.assertEqual(self.unwinder_of(self.expect_caught(WITH_CORE, "exit")), "libgcc_s.so.1")
        self.expect_caught(WITH_SHARED_CORE, "exit")

    def test_a_private_libgcc_does_too(self):
        self.expect_caught([*WITH_CORE, "-static-libgcc", "-static-libstdc++"])
        self.expect_caught([*WITH_CORE, "-static"], "exit")

    def test_llvms_libunwind_throws_and_lands(self):
        program = self.expect_caught([*WITH_LLVM_UNWINDER, *WITH_CORE])
        self.assertEqual(self.unwinder_of(program), "libunwind.so.1")


if __name__ == "__main__":
    unittest.main()
