"""clang takes our profiles, and its remarks show that they steer it."""

import re
import unittest

from comparing import MODES, ROUNDS, ProfgenCase
from harness import framewright, run, tool
from subjects import HERE, KINDS, OPTIMIZED


class Clang(ProfgenCase):
    def test_profiles_are_applied(self):
        for source in ROUNDS:
            for kind, stacks in MODES:
                with self.subTest(source=source, kind=kind, stacks=stacks):
                    program, capture = self.recorded(kind, stacks, source)
                    profile, rebuilt = self.folder / "profile", self.folder / "rebuilt"
                    framewright("profgen", "--binary", program, "--perfscript", capture, "-o",
                                profile)
                    remarks = run(tool("clang++-19" if source.endswith(".cc") else "clang-19"),
                                  *OPTIMIZED, KINDS[kind], f"-fprofile-sample-use={profile}",
                                  "-Werror", "-Rpass=sample-profile",
                                  "-Rpass-analysis=sample-profile", "-fno-caret-diagnostics",
                                  HERE / source, "-o", rebuilt).stderr
                    applied = re.findall(r"Applied (\d+) samples from profile", remarks)
                    self.assertGreater(sum(count != "0" for count in applied), 20)
                    self.assertRegex(remarks, "inlined into .* to match profiling context")
                    self.assertEqual(run(rebuilt, 50).stdout, run(program, 50).stdout)


if __name__ == "__main__":
    unittest.main()
