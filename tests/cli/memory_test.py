"""Fails each allocation of a command in turn. It must give the same result, or say why not."""

import itertools
import os
import unittest
from pathlib import Path

from fixture import FixtureCase
from harness import framewright
from subjects import compile_subject, record

MARK = "[an allocation failed]\n"


class Memory(FixtureCase):
    def fail_each(self, *arguments, output=None):
        def attempt(number):
            if output:
                output.unlink(missing_ok=True)
            settings = {"LD_PRELOAD": library, "FAIL_AT": str(number)}
            result = framewright(*arguments, status=None, env=os.environ | settings)
            return result, output.read_bytes() if output and output.exists() else result.stdout

        library = self.build("failing.so", "-shared", "-fPIC",
                             Path(__file__).with_name("failing_allocator.c"))
        healthy, expected = attempt(0)
        self.assertEqual(healthy.returncode, 0, healthy.stderr)
        wrong = []
        for number in itertools.count(1):
            result, outcome = attempt(number)
            if MARK not in result.stderr:
                break
            is_same = result.returncode == 0 and outcome == expected
            if not is_same and not (result.returncode in (0, 1) and "memory" in result.stderr):
                wrong.append((number, result.returncode, result.stderr[-200:]))
        self.assertGreater(number, 5)
        self.assertEqual(wrong, [])

    def test_check(self):
        self.fail_each("check", self.program)

    def test_symbolize(self):
        self.fail_each("symbolize", "-e", self.program, "--output-style=JSON",
                       *range(0x1130, 0x1170, 16))

    def test_profgen(self):
        program = compile_subject("subject.c", "probes", self.folder / "subject")
        capture = record([program, 20], self.folder / "capture", stacks=1, period=900)
        output = self.folder / "out.prof"
        self.fail_each("profgen", "--binary", program, "--perfscript", capture, "--threads=1",
                       "-o", output, output=output)

    def test_report(self):
        for ending in "html", "json", "pb.gz", "folded":
            with self.subTest(ending):
                output = self.folder / f"out.{ending}"
                self.fail_each("report", self.raw, "-o", output, output=output)


if __name__ == "__main__":
    unittest.main()
