"""A large program: SQLite, running its own speed test."""

import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

from comparing import MODES, STEPS_OFF, ProfgenCase, totals
from harness import BUILD, PROGRAM, run
from subjects import KINDS, record, sqlite


class Sqlite(ProfgenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        with ThreadPoolExecutor() as pool:
            built = pool.map(lambda kind: sqlite(BUILD, kind), KINDS)
        # The length of a program's path would decide where the samples fall.
        cls.programs = {kind: shutil.copy(path, cls.folder) for kind, path in zip(KINDS, built)}

    def capture(self, kind, stacks):
        command = [self.programs[kind], "--memdb", "--size", "2"]
        return record(command, self.folder / "capture", stacks=stacks, period=12000)

    def test_each_mode(self):
        for kind, stacks in MODES:
            with self.subTest(kind=kind, stacks=stacks):
                program, capture = self.programs[kind], self.capture(kind, stacks)
                self.assertGreater(len(totals(self.assert_as_llvm(program, capture))), 100)
                self.assert_as_llvm(program, capture, *STEPS_OFF)
                self.assert_binary_as_llvm(program, capture)

    def test_memory_does_not_follow_the_length_of_a_capture(self):
        def peak(copies):
            command = ('for i in $(seq $0); do cat "$1"; done | '
                       'time -f %M "$2" profgen --binary "$3" --perfscript - -o /dev/null')
            result = run("sh", "-c", command, copies, capture, PROGRAM, self.programs["probes"])
            return int(result.stderr.split()[-1])

        capture = self.capture("probes", True)
        self.assertLess(peak(40), 1.25 * peak(4))


if __name__ == "__main__":
    unittest.main()
