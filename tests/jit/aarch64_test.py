"""Built frames on AArch64 under qemu, with our walks, libgcc and gdb."""

import unittest
from pathlib import Path

from cross import AARCH64, SIGNING, THUMB
from debuggers import backtrace, gdb_on_qemu
from harness import SOURCE, WITH_SUPPORT, Case, run

HERE = Path(__file__).parent


class Aarch64(Case):
    def program(self, target):
        program = self.folder / target.name
        sources = HERE / "aarch64.cc", HERE / "aarch64_code.S"
        target.compile("gcc", *sources, "-O2", WITH_SUPPORT, *target.with_core(), "-o", program)
        return program

    def test_walks_at_each_instruction_and_exceptions_keep_the_callers_registers(self):
        for target in AARCH64, SIGNING:
            program = self.program(target)
            for placement in "allocated", "elsewhere":
                with self.subTest(target=target.name, placement=placement):
                    self.assertEqual(run(*target.emulator(), program, placement).stdout, "done\n")

    def test_gdb_names_a_generated_frame_and_goes_past_it(self):
        script = [f"--eval-command={line}" for line in ("break stop_here", "continue", "bt")]
        output = gdb_on_qemu(AARCH64, self.folder, script, self.program(AARCH64), "debugged").stdout
        self.assertRegex(" ".join(backtrace(output)), r"^stop_here generated .*main$")

    def test_32_bit_arm_is_refused_by_name(self):
        program = self.folder / "tiny_jit"
        THUMB.compile("gcc", SOURCE / "examples/tiny_jit.cc", *THUMB.with_core(), "-o", program)
        self.assertIn("32-bit ARM", run(*THUMB.emulator(), program, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
