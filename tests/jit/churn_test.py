"""Code comes and goes under threads that throw, walk and are sampled."""

import os
import unittest
from pathlib import Path

from harness import CXX, SANITIZE, WITH_CORE, WITH_LLVM_UNWINDER, WITH_SUPPORT, Case, run

# TSan cannot bear the sampler's signal, so sample/races_test.c calls its handler instead. Nor does
# it know that a lookup which races with retiring throws away what it has read.
GENTLE = ["gentle"] if SANITIZE == ["-fsanitize=thread"] else []


class Churn(Case):
    def expect_steady(self, flags, placement, rounds, **options):
        source = Path(__file__).parent / "churn.cc"
        program = self.build("churn", "-O2", "-g", WITH_SUPPORT, source, *flags, compiler=CXX)
        output = run(program, placement, rounds // (4 if SANITIZE else 1), *GENTLE, **options)
        throws, sampled_bytes, grown_kilobytes = map(int, output.stdout.split())
        self.assertGreater(throws, 100)
        if not GENTLE:
            self.assertGreater(sampled_bytes, 2000)
        if not SANITIZE:  # their allocators keep what is freed
            self.assertLess(grown_kilobytes, 128)

    def test_in_our_range(self):
        self.expect_steady(WITH_CORE, "allocated", 50_000)

    def test_elsewhere(self):
        self.expect_steady(WITH_CORE, "elsewhere", 10_000)

    def test_under_llvms_libunwind(self):
        self.expect_steady([*WITH_LLVM_UNWINDER, *WITH_CORE], "allocated", 50_000)
        self.expect_steady([*WITH_LLVM_UNWINDER, *WITH_CORE], "elsewhere", 10_000)

    def test_with_gdbs_list(self):
        environment = os.environ | {"FRAMEWRIGHT_JIT": "gdb"}
        self.expect_steady(WITH_CORE, "allocated", 10_000, env=environment)


if __name__ == "__main__":
    unittest.main()
