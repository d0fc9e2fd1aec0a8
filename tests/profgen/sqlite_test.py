"""A large program: SQLite, running its own speed test."""

import shutil
import unittest

from comparing import STEPS_OFF, ProfgenCase, totals
from harness import BUILD, PROGRAM, run
from subjects import record, sqlite


class Sqlite(ProfgenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # The length of a program's path would decide where the samples fall.
        cls.subject = shutil.copy(sqlite(BUILD, "probes"), cls.folder)

    def capture(self, stacks):
        return record([self.subject, "--memdb", "--size", "2"], self.folder / "capture", stacks=stacks, period=12000)

    def test_each_mode(self):
        for stacks in False, True:
            recording = self.subject, self.capture(stacks)
            for flags in [], ["--use-dwarf-correlation"]:
                with self.subTest(stacks=stacks, flags=flags):
                    self.assertGreater(len(totals(self.assert_as_llvm(*recording, *flags))), 100)
                    self.assert_as_llvm(*recording, *flags, *STEPS_OFF)
                    self.assert_binary_as_llvm(*recording, *flags)

    def test_memory_does_not_follow_the_length_of_a_capture(self):
        def peak(copies):
            command = ('for i in $(seq $0); do cat "$1"; done | '
                       'time -f %M "$2" profgen --binary "$3" --perfscript - -o /dev/null')
            result = run("sh", "-c", command, copies, capture, PROGRAM, self.subject)
            return int(result.stderr.split()[-1])

        capture = self.capture(True)
        self.assertLess(peak(40), 1.25 * peak(4))


if __name__ == "__main__":
    unittest.main()
