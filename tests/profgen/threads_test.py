"""Neither the profile nor the summary depends on the number of threads."""

import unittest

from comparing import MODES, ProfgenCase
from subjects import record


class Threads(ProfgenCase):
    def test_any_number_gives_the_same(self):
        for kind, stacks in MODES:
            # Exceptions leave stale frames, so the summary has faults and their first lines.
            program = self.program("subject.cc", kind)
            capture = record([program, 300], self.folder / "capture", stacks=stacks, period=700)
            alone = self.attempt(program, capture, "--threads=1")
            for threads in 2, 3, 16:
                with self.subTest(kind=kind, stacks=stacks, threads=threads):
                    result = self.attempt(program, capture, f"--threads={threads}")
                    self.assert_same_text(result.stdout, alone.stdout)
                    self.assertEqual(result.stderr, alone.stderr)

    def test_stacks_beyond_what_a_thread_keeps(self):
        """Recursion makes so many that each thread hands its counts over several times."""
        for kind in "lines", "probes":
            program = self.program("subject.c", kind)
            capture = record([program, 12000], self.folder / "capture", stacks=1, period=500)
            expected = self.llvm(program, capture, "--skip-symbolization").stdout
            for threads in 1, 2:
                self.assert_same_text(
                    self.ours(program, capture, "--skip-symbolization", f"--threads={threads}"),
                    expected)


if __name__ == "__main__":
    unittest.main()
