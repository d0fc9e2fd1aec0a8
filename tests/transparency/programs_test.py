"""Real programs print the same and end the same, whoever observes them."""

import re
import unittest
from dataclasses import replace
from pathlib import Path

from harness import Case, run, tool
from ways import ALONE, WAYS, differences, run_in_way

PROGRAMS = Path(__file__).with_name("programs")
SECONDS = 60


class Programs(Case):
    def expect_same(self, *command, status, printing, varying="(?!)"):
        """Alone, it must end with `status` and print the pattern `printing`, so that four equal
        failures do not pass. What matches `varying` differs from run to run."""
        joining = ["sh", "-c", 'exec "$@" 2>&1', "sh"]
        outcomes = {}
        for way in WAYS:
            outcome = run_in_way(way, [*joining, *command], self.folder / "run", SECONDS)
            outcomes[way] = replace(outcome, output=re.sub(varying, "...", outcome.output))
        self.assertEqual(outcomes[ALONE].status, status, outcomes[ALONE].output)
        self.assertRegex(outcomes[ALONE].output, printing)
        if found := differences(outcomes):
            self.fail(found)

    def test_dash(self):
        self.expect_same(tool("dash"), PROGRAMS / "shell_traps.sh", status=5, printing="got USR1\n(?s:.*)job 137")

    def test_bash(self):
        self.expect_same(tool("bash"), PROGRAMS / "shell_traps.sh", status=5, printing="got USR1\n(?s:.*)job 137")

    def test_coreutils(self):
        self.expect_same("sh", PROGRAMS / "coreutils.sh", status=0, printing="timeout 124\n(?s:.*)aborted 134")

    def test_make_and_gcc(self):
        self.expect_same("sh", PROGRAMS / "make.sh", status=2, printing="^1\n(?s:.*)'missing' undeclared")

    def test_git(self):
        self.expect_same("env", f"PATH={Path(tool('git')).parent}:/usr/bin:/bin", "sh", PROGRAMS / "git.sh",
                         status=7, printing="commit [0-9a-f]{40}")

    def test_tar_xz_and_gzip(self):
        self.expect_same("sh", PROGRAMS / "archives.sh", status=0, printing="in/numbers\n(?s:.*)unexpected end")

    def test_perl(self):
        self.expect_same(tool("perl"), PROGRAMS / "signals.pl", status=9, printing="alarm\npending: 1\ngot SEGV")

    def test_node(self):
        self.expect_same(tool("node"), PROGRAMS / "runtime.js", status=4, printing="traps 500\n(?s:.*)SIGUSR2")

    def test_java(self):
        run(tool("javac"), "-d", self.folder, PROGRAMS / "Machine.java")
        self.expect_same(tool("java"), "-XX:-UsePerfData", "-cp", self.folder, "Machine", status=6,
                         printing="^(30 nulls and an overflow\n){2}")

    def test_gdb_and_the_program_that_it_runs(self):
        program = self.build("debugged", "-g", PROGRAMS / "faulty.c")
        # It ends at the fault. A debugger that passed that on would see any crash handler deliver it again.
        steps = "break commit", "run", "next", "print error", "continue", "backtrace"
        self.expect_same(tool("gdb"), "-nx", "-batch", *(word for step in steps for word in ("-ex", step)),
                         "--args", program, "fault", status=0, varying="0x[0-9a-f]+",
                         printing="Breakpoint 1, commit(?s:.*)received signal SIGSEGV(?s:.*)#1 .* in main")

    def test_a_program_with_address_sanitizer(self):
        program = self.build("checked", "-g", "-fsanitize=address", PROGRAMS / "faulty.c")
        # The process's ID, addresses, and the dump of the shadow memory around one.
        varying = r"==\d+==|0x[0-9a-f]+(: .*)?"
        for error, status, printing in (("none", 0, "^done\n$"), ("leak", 1, "8 byte.* leaked"),
                                        ("overrun", 1, "heap-buffer-overflow"), ("fault", 1, "SEGV on unknown")):
            with self.subTest(error):
                self.expect_same(program, error, status=status, printing=printing, varying=varying)


if __name__ == "__main__":
    unittest.main()
