"""The files of each released format open, whole. None of those in stored/ may change.

The profile and the report are of a program that ran support/mixed_stack.h, and is gone. The dump is
of a recursive function whose compilation ran past a budget of 3,000.
"""

import re
import unittest
from pathlib import Path

from harness import framewright
from profiles import ProfileCase
from reports import MIXED_STACK, names, read_report

FIRST = Path(__file__).with_name("stored") / "1"


class Stored(ProfileCase):
    def test_a_raw_profile(self):
        profile = self.report(FIRST / "profile.fwp")
        stack = r"^server;.*;script_\[0\];helper_\[0\];compiled_\[j\];inlined_\[j\];server\+0x13..$"
        self.assertEqual(sum(count for each, count in profile.marked.items() if re.search(stack, each)), 58)
        for part in "58 samples of 1 thread at 999 Hz", "0.10 s elapsed", "100.0% of the stacks":
            self.assertIn(part, profile.summary)

    def test_a_crash_report(self):
        report = read_report(FIRST / "crash.jsonl")
        expected = {"whole": True, "headline": "SIGSEGV in server+0x1408", "command": ["./server", "crash"],
                    "pid": 32557, "time": 1798561107, "annotations": {"tenant": "blue"},
                    "instruction_bytes": "c7 04 25 10 00 00 00 01 00 00 00"}
        self.assertEqual({key: report[key] for key in expected}, expected)
        self.assertEqual((report["signal"]["address"], report["signal"]["access"]), ("0x10", "write"))
        self.assertEqual([(each["name"], len(each["frames"])) for each in report["threads"]], [("server", 10), ("idle", 4)])
        self.assertIn(MIXED_STACK.removesuffix("interpret"), names(report["threads"][0]))
        self.assertEqual([each["what"] for each in report["threads"][0]["phases"]], ["compiling", "hoisting"])
        self.assertEqual([each["text"] for each in report["events"]], ["compiled", "script", "helper", "GET /"])
        self.assertEqual((report["sections"][0]["text"], len(report["registers"])), ("br_if 0\n", 17))

    def test_a_compile_dump(self):
        dump = FIRST / "compile.fwdump"
        printed = framewright("replay", "--jit", "budget=1000000", dump).stdout
        self.assertRegex(printed, r"Function: fib\n; site 1: caller 0, offset 16, callee fib\n(.*\n)*It compiles")
        self.assertIn("compiling fib > pre: it has run past its budget", printed)
        self.assertRegex(framewright("replay", "--report", dump).stdout, "phases +compiling fib > pre")


if __name__ == "__main__":
    unittest.main()
