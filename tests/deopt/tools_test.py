"""Walks, gdb, the profiler and crash reports see through exits."""

import os
import re
import unittest
from pathlib import Path

from harness import BUILD, PROGRAM, WITH_CORE, WITH_SUPPORT, run, tool
from profiles import ProfileCase
from reports import ReportCase, names

HERE = Path(__file__).parent
BUILT = BUILD / "tests/deopt"


class Tools(ProfileCase, ReportCase):
    def stepped(self):
        return self.build("stepped", "-O2", "-g", WITH_SUPPORT, HERE / "stepped.c", *WITH_CORE,
                          "-Wl,-z,now")

    def test_our_walks_are_right_at_each_instruction(self):
        self.assertGreater(int(run(self.stepped()).stdout), 1000)

    def test_so_are_gdbs(self):
        result = run(tool("gdb"), "-nx", "-batch", "-x", HERE / "gdb_steps.py", "--args",
                     self.stepped(),
                     "once", env=os.environ | {"FRAMEWRIGHT_JIT": "gdb"})
        self.assertRegex(result.stdout, r"STEPS \d{3,} \d{3,}", result.stderr)

    def test_the_sampler_runs_throughout(self):
        for program, *words in ["deopt_lazy"], ["deopt_exits"], ["deopt_properties", 2000, 7]:
            with self.subTest(program):
                profile = self.record(BUILT / program, *words, options=["-F", 10000])
                self.assertGreater(profile.time_in(";compiled;deopt_"), 0)
                # One scenario recurses past the depth at which a sample is cut.
                self.assertEqual([stack for stack in profile.stacks if stack.count(";") < 1000 and
                                  re.search("incomplete.*;(compiled|deopt_)", stack)], [])

    def test_exits_are_among_a_crash_reports_events(self):
        report = self.crash(PROGRAM, "catch", BUILT / "deopt_crashing", status=134)
        self.assertEqual([(each["kind"], each["text"]) for each in report["events"]],
                         [("published", "compiled"), ("deoptimized", "compiled: overflow"),
                          ("invalidated", "compiled")])
        self.assertRegex(names(report["threads"][0]),
                         " interpret .* deopt_exit_stub compiled .*main ")


if __name__ == "__main__":
    unittest.main()
