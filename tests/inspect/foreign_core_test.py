"""The cores that qemu writes for ARM and AArch64 programs, read on this host."""

import unittest

from cross import AARCH64, ARM, SIGNING, THUMB
from harness import framewright
from reports import MIXED_STACK, WITH_SCENARIOS, names, read_stacks
from waiters import WAITER, WaiterCase


class ForeignCore(WaiterCase):
    def dump_on(self, target, name, *flags):
        program = self.new_folder() / "waiter"
        target.compile("gcc", WAITER, *WITH_SCENARIOS, *target.with_core(), *flags, "-o", program)
        core = self.dump_emulated(target, program, name)
        return program, core, read_stacks("--core", core, "--exe", program, "--sysroot",
                                          target.root)

    def test_frames_agree_with_gdb(self):
        for target in ARM, THUMB, AARCH64:
            with self.subTest(target.name):
                program, core, report = self.dump_on(target, "plain", "-no-pie")
                self.assertEqual(report["signature"], "SIGSEGV | bad_write | serve | plain | main")
                self.expect_same_as_gdb(report, "-iex", f"set sysroot {target.root}", program, core)

    def test_movable_and_static_programs(self):
        for target in THUMB, SIGNING:
            for flags in [], ["-static"]:
                with self.subTest(target.name, flags=flags):
                    stacks = [names(each)
                              for each in self.dump_on(target, "plain", *flags)[2]["threads"]]
                    for part in (" bad_write serve plain main ",
                                 " rest compare .* sort begin_thread ",
                                 " handle .* in_handler begin_thread ",
                                 " variable_frame begin_thread "):
                        self.assertRegex("\n".join(stacks), part)

    def test_generated_and_interpreted_frames(self):
        _, core, report = self.dump_on(SIGNING, "generated")
        main, script = report["threads"]
        self.assertIn(f" serve {MIXED_STACK} generated main ", names(main))
        self.assertIn(f" wait_for_ever {MIXED_STACK} wait_in_script ", names(script))
        self.assertIn("phases are unknown", str(report["notes"]))
        self.assertIn("--sysroot", framewright("stack", "--core", core).stdout)


if __name__ == "__main__":
    unittest.main()
