"""A program with handlers of its own ends as it would alone, and has a report if it crashed."""

import os
import unittest
from pathlib import Path

from harness import PROGRAM, WITH_CORE, run, tool
from reports import WITH_SCENARIOS, ReportCase, core_limit, names

HERE = Path(__file__).parent
RECOVERING = "mends", "jumps", "survives_raise", "interrupts"
CRASHING = "chains", "once", "resets", "reraises", "kills", "aborts", "exits", "exits_quickly"
# Nothing of ours runs again after these, unless the agent stands in for libc's functions.
ABRUPT = "reraises_at_once", "exits_at_once", "executes", "faults", "overflows"


class Handlers(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.plain = cls.build("plain", *WITH_SCENARIOS, HERE / "handlers.c")
        cls.linked = cls.build("linked", *WITH_SCENARIOS, HERE / "handlers.c", "-DWITH_LIBRARY",
                               *WITH_CORE)

    def like_alone(self, name, order, reports, *launcher):
        alone = run(self.plain, name, status=None, preexec_fn=core_limit(0))
        status = alone.returncode
        command = [*launcher, self.linked, name, order]
        if order == "catch":
            command = [PROGRAM, "catch", self.plain, name]
        if command[0] == PROGRAM and status < 0:
            status = 128 - status
        report = self.crash(*command, status=status, reports=reports)
        self.assertEqual(report["run"].stdout, alone.stdout)
        return report

    def test_a_signal_that_the_program_recovers_from_is_no_crash(self):
        for name in RECOVERING:
            for order in "first", "last", "again", "catch":
                with self.subTest(name, order=order):
                    self.assertEqual(self.like_alone(name, order, 0)["run"].stderr, "")

    def test_the_report_is_about_the_first_signal_however_the_handler_ends(self):
        cases = [(name, order) for name in CRASHING for order in ("first", "again", "catch")]
        cases += [(name, order) for name in ABRUPT for order in ("reports_first", "catch")]
        for name, order in [*cases, ("chains", "last")]:
            with self.subTest(name, order=order):
                report = self.like_alone(name, order, 1)
                self.assertEqual(report["signature"], f"SIGSEGV | bad_write | {name} | main")

    def test_under_catch_a_handler_keeps_its_stack_and_a_signal_stays_ignored(self):
        for name in "needs_room", "switches", "ignores":
            with self.subTest(name):
                self.assertTrue(self.like_alone(name, "catch", 0)["run"].stdout)

    def test_catch_can_report_before_a_handler_that_nothing_returns_from(self):
        report = self.crash(PROGRAM, "catch", "--before-handlers", self.plain, "is_killed",
                            status=137)
        self.assertEqual(report["signature"], "SIGSEGV | bad_write | is_killed | main")

    def test_two_copies_of_the_library_write_one_report(self):
        cases = [(name, "first") for name in CRASHING]
        for name, order in cases + [(name, "reports_first") for name in ABRUPT]:
            with self.subTest(name, order=order):
                self.like_alone(name, order, 1, PROGRAM, "catch")

    def test_a_handler_that_was_left_is_forgotten(self):
        for name in "jumps_and_aborts", "returns_from_abort":
            for order in "first", "again", "catch":
                with self.subTest(name, order=order):
                    report = self.like_alone(name, order, 1)
                    self.assertEqual(report["signature"], f"SIGABRT | {name} | main")

    def test_a_message_that_was_survived_is_not_repeated(self):
        self.assertIsNone(self.like_alone("survives_assertion", "catch", 1)["message"])

    def test_a_fault_in_the_handler_has_both_stacks(self):
        first, second = self.like_alone("faults", "catch", 1)["threads"]
        self.assertEqual((first["signal"]["access"], second["signal"]["access"]), ("write", "read"))
        self.assertTrue(second["in_handler"])
        self.assertRegex(names(second), "^ faults_handler .* bad_write faults main ")


class Runtimes(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.installer = cls.build("installer.so", "-shared", "-fPIC", "-Wl,-z,nodelete",
                                  HERE / "languages/installer.c", *WITH_CORE)

    def catch(self, *command, **settings):
        return self.crash(PROGRAM, "catch", "--", *command, **settings)

    def reports_on(self, command, fatal_word):
        """Under `catch`, and with the library installed before the runtime's handlers and after."""
        for launcher, variable, status in [([PROGRAM, "catch"], "UNUSED", 134),
                                           ([], "LD_PRELOAD", -6), ([], "PLUGIN", -6)]:
            environment = os.environ | {variable: self.installer}
            survivor = self.crash(*launcher, *command, status=0, reports=0, env=environment)
            self.assertEqual(survivor["run"].stdout, "survived\n")
            yield self.crash(*launcher, *command, fatal_word, status=status, env=environment)

    def test_java_survives_its_null_checks_and_overflows_but_not_a_wild_write(self):
        run(tool("javac"), "-nowarn", "-d", self.folder, HERE / "languages/Faults.java")
        java = [tool("java"), "-Xss512k", "-cp", self.folder, "Faults"]
        for report in self.reports_on(java, "wild"):
            self.assertRegex(report["signature"], r"^SIGSEGV \| Unsafe_PutLong")
            self.assertEqual(report["signal"]["address"], "0x10")
            [log] = report["raw"].parent.glob("hs_err_pid*.log")
            self.assertRegex(log.read_text(), r"(?s)SIGSEGV .*Unsafe_PutLong")

    def test_node_survives_its_bounds_checks_but_not_an_abort(self):
        for report in self.reports_on([tool("node"), HERE / "languages/faults.js"], "abort"):
            self.assertIn("node::Abort", report["signature"])
            self.assertGreater(sum(each["complete"] for each in report["threads"]), 3)

    def test_pythons_fault_handler_prints_its_own_report_too(self):
        report = self.catch(tool("python3"), "-X", "faulthandler", "-c",
                            "import ctypes; ctypes.string_at(16)", status=139)
        self.assertIn("Fatal Python error", report["run"].stderr)
        self.assertEqual(report["signal"]["address"], "0x10")


if __name__ == "__main__":
    unittest.main()
