"""The cross-built core under qemu, beside libgcc's unwinder."""

import re
import unittest

from cross import AARCH64, ARM, SIGNING, THUMB
from harness import SOURCE, Case, run, tool

HERE = SOURCE / "tests/unwind/under_qemu"


class UnderQemu(Case):
    def test_a_sample_in_a_prologue_is_right_where_libgcc_loops(self):
        program = self.folder / "overshoot"
        sources = HERE / "overshoot.c", HERE / "overshoot.S"
        ARM.compile("gcc", *sources, "-O2", "-funwind-tables", *ARM.with_core(), "-o", program)
        output = run(*ARM.emulator(), program).stdout
        print(output)
        self.assertEqual(
            output, "libgcc: 1000 copies of the leaf\nFramewright: 6 frames, outermost frame\n"
        )

    def test_the_core_and_the_agent_need_libc_alone(self):
        for target in ARM, AARCH64:
            for name in "libframewright.so", "framewright/libframewright-agent.so":
                dynamic = run(tool("readelf"), "-d", target.libdir() / name).stdout
                self.assertEqual(re.findall(r"NEEDED.*\[(.*)\]", dynamic), ["libc.so.6"])

    def test_the_core_does_not_switch_branch_protection_off(self):
        notes = run(tool("readelf"), "-n", SIGNING.libdir() / "libframewright.a").stdout
        self.assertIn("AArch64 feature: BTI", notes)

    def test_samples_in_libc_and_libm_reach_main(self):
        for target in ARM, THUMB, AARCH64, SIGNING:
            with self.subTest(target.name):
                program = self.folder / "sampled"
                flags = ["-O2", "-funwind-tables", "-s", *target.with_core(), "-lm"]
                target.compile("gcc", HERE / "sampled.c", *flags, "-o", program)
                # Otherwise qemu delivers a signal only where a branch has led.
                output = run(*target.emulator("-singlestep"), program, 500, timeout=60).stdout
                samples, ours, libgccs, guessed = map(int, output.split())
                print(f"{target.name}: of {samples}, {ours} reach main, and {libgccs} for libgcc")
                self.assertGreaterEqual(ours, 0.99 * samples)
                if target in (ARM, THUMB):
                    self.assertGreater(guessed, samples)


if __name__ == "__main__":
    unittest.main()
