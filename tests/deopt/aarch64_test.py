"""All of it on AArch64 under qemu."""

import unittest
from pathlib import Path

from cross import AARCH64, SIGNING
from debuggers import gdb_on_qemu
from harness import WITH_SUPPORT, Case, run
from llvm_test import Bundles

HERE = Path(__file__).parent


class AArch64(Bundles, Case):
    flags = ["-mtriple=aarch64-linux-gnu"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.host = [*AARCH64.emulator(), cls.program(AARCH64, "llvm_host.c")]

    @classmethod
    def program(cls, target, source, *others):
        output = cls.folder / Path(source).stem
        target.compile("gcc", HERE / source, *others, "-O2", "-g", WITH_SUPPORT, *target.with_core(),
                       "-Wl,-z,now",
                       "-o", output)
        return output

    def test_with_signed_return_addresses(self):
        for source, *words in (["properties.c", 600], ["exits.c"], ["refusals.c"], ["lazy.c"],
                               ["throws.cc"], ["areas.c"]):
            with self.subTest(source):
                run(*SIGNING.emulator(), self.program(SIGNING, source), *words)

    def test_fibers_and_forks(self):
        run(*AARCH64.emulator(), self.program(AARCH64, "fibers.c", HERE / "switch_stack.S"))

    def test_our_walks_are_right_at_each_instruction_of_the_stubs(self):
        program = self.program(SIGNING, "stepped.c")
        self.assertGreater(int(run(*SIGNING.emulator(), program).stdout), 100)

    def test_gdbs_are_right_at_each_instruction(self):
        result = gdb_on_qemu(AARCH64, self.folder, ["-x", HERE / "gdb_steps.py"],
                             self.program(AARCH64, "stepped.c"), "once", flags=["-cpu", "cortex-a72"])
        self.assertRegex(result.stdout, r"STEPS \d{3,} \d{3,}", result.stderr)


if __name__ == "__main__":
    unittest.main()
