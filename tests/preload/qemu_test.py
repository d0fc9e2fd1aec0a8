"""The cross-built agent and sampler under qemu, reported by this host."""

import re
import unittest
from pathlib import Path

from cross import SIGNING, THUMB
from harness import SOURCE, run
from profiles import WITH_SPIN, ProfileCase

HERE = Path(__file__).parent


class UnderQemu(ProfileCase):
    def test_the_agent_samples_threads_and_children(self):
        for target in THUMB, SIGNING:
            with self.subTest(target.name):
                program = self.folder / "family"
                target.compile("gcc", HERE / "family.c", *WITH_SPIN, "-o", program)
                agent = target.libdir() / "framewright/libframewright-agent.so"
                profile = self.record(*target.emulator("-E", f"LD_PRELOAD={agent}"), program)
                for stack in ";_start;.*;main;in_main", ";in_thread", ";_start;.*;main;in_child":
                    self.assertGreater(profile.time_in(stack), 100, profile.stacks)
                self.assertEqual(profile.time_in(";in_main"), profile.time_in(";_start;.*;in_main"))

    def test_a_program_profiles_itself(self):
        for target in THUMB, SIGNING:
            with self.subTest(target.name):
                program, raw = self.folder / "self_profile", self.folder / "self.fwp"
                source = SOURCE / "examples/self_profile.c"
                target.compile("gcc", source, "-O2", "-g", *target.with_core(), "-o", program)
                raw.write_bytes(run(*target.emulator(), program, text=False, errors=None).stdout)
                profile = self.report(raw, "--debug-dir", target.root / "lib")
                self.assertGreaterEqual(profile.complete, 99)
                self.assertGreater(profile.time_in(";main;shuffle_and_sort;.*;compare"), 20)
                # qsort's nameless merge is one function, wherever a sample finds it.
                callers = re.findall(r"([^;]+);compare$", "\n".join(profile.stacks), re.M)
                leaves = [stack.split(";")[-1] for stack in profile.stacks]
                self.assertEqual(len(set(callers)), 1)
                self.assertIn(callers[0], leaves)


if __name__ == "__main__":
    unittest.main()
