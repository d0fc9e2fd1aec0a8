"""The table of crashes: with the library, under `catch`, and on the ARM targets."""

import os
import stat
import unittest
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP

from cross import AARCH64, ARM, THUMB
from harness import PROGRAM, WITH_CORE, WITH_SHARED_CORE, framewright, tool
from reports import WITH_SCENARIOS, ReportCase, line_of, names, thread_named

HERE = Path(__file__).parent
CRASHES = HERE / "crashes.c"

# The scenario, its signal, its signature without that, and a part of its message.
TABLE = [
    ("bad_read", SIGSEGV, "bad_read | main", None),
    ("read_only", SIGSEGV, "store | read_only | main", None),
    ("past_the_file", SIGBUS, "past_the_file | main", None),
    ("null_call", SIGSEGV, "null_call | main", None),
    ("in_libc", SIGSEGV, "in_libc | main", None),
    ("raised", SIGSEGV, "raised | main", None),
    ("failed_assertion", SIGABRT, "failed_assertion | main", "zero == 42"),
    ("double_free", SIGABRT, "double_free | main", "double free detected"),
    ("corrupt_heap", SIGABRT, "corrupt_heap | main", "corrupted top size"),
    ("fault_in_malloc", SIGSEGV, "fault_in_malloc | main", None),
    ("overflow", SIGSEGV, "ping | pong", None),
    ("thread_overflow", SIGSEGV, "ping | pong", None),
    ("churn", SIGSEGV, "store | bad_write | churn | main", None),
    ("no_descriptor", SIGSEGV, "store | bad_write | no_descriptor | main", None),
    ("moved", SIGSEGV, "store | bad_write | moved | main", None),
]


class Crashes:
    launcher = []
    options = []
    knows_access = True

    @staticmethod
    def status_of(signal):
        return -signal

    def scenario(self, name, signal=SIGSEGV, program=None, **settings):
        settings.setdefault("status", self.status_of(signal))
        return self.crash(*self.launcher, program or self.program, name, options=self.options,
                          **settings)

    def test_each_kind_is_blamed_on_its_function_and_dies_by_its_signal(self):
        for name, signal, signature, message in TABLE:
            with self.subTest(name):
                report = self.scenario(name, signal)
                kind = "stack overflow" if "overflow" in name else signal.name
                self.assertEqual(report["signature"], f"{kind} | {signature}")
                self.assertEqual(report["signal"]["number"], signal)
                self.assertTrue(report["whole"])
                self.assertTrue(report["threads"][0]["complete"], report["threads"][0]["end"])
                self.assertIn(message or "None", str(report["message"]))

    def test_a_fault_has_its_address_its_lines_and_its_inlined_calls(self):
        report = self.scenario("bad_write")
        self.assertEqual(report["signal"]["address"], "0x10")
        self.assertEqual(report["signal"]["access"], "write" if self.knows_access else None)
        self.assertEqual(
            [(each["function"], each["line"], each["inlined"])
             for each in report["threads"][0]["frames"][:2]],
            [("store", line_of(CRASHES, "store"), True),
             ("bad_write", line_of(CRASHES, "bad_write"), False)])
        self.assertIn("0x10", [each["value"] for each in report["registers"]])
        self.assertTrue(report["instruction_bytes"])
        self.assertEqual(report["command"][-1], "bad_write")
        self.assertIn(str(report["raw"]), report["run"].stderr)
        self.assertEqual(stat.S_IMODE(report["raw"].stat().st_mode), 0o600)
        if self.knows_access:
            self.assertEqual(self.scenario("bad_read")["signal"]["access"], "read")

    def test_a_call_through_null_names_the_line_of_the_call(self):
        report = self.scenario("null_call")
        self.assertEqual(report["threads"][0]["frames"][0]["pc"], "0x0")
        self.assertEqual(report["frame"]["line"], line_of(CRASHES, "null_call"))

    def test_a_smashed_stack_ends_with_a_reason_and_without_invented_frames(self):
        report = self.scenario("smashed_return")
        thread = report["threads"][0]
        self.assertFalse(thread["complete"])
        self.assertTrue(thread["end"])
        self.assertRegex(names(thread), r"^( smash| smashed_return| \?\?)+ $")

    def test_two_crashes_at_once_are_one_report(self):
        report = self.scenario("two_at_once")
        self.assertIn("bad_write | crash_together", report["signature"])
        for name in "first", "second":
            self.assertIn(" crash_together begin_thread ", names(thread_named(report, name)))

    def test_every_thread_has_its_stack_or_the_reason(self):
        report = self.scenario("bystanders")
        self.assertIn(" wait_for_ever masked ", names(thread_named(report, "masked")))
        self.assertIn(" spinning begin_thread ", names(thread_named(report, "spinning")))
        deaf = thread_named(report, "deaf")
        self.assertEqual((deaf["frames"], deaf["end"]), ([], "it blocks all signals"))
        self.assertNotIn("\033", framewright("report", report["raw"]).stdout)

    def test_an_uncaught_exception_has_its_type_and_its_text(self):
        for way, kind, text in [("standard", "std::runtime_error", "no such opcode"),
                                ("library", "std::out_of_range", "_M_range_check"),
                                ("number", "int", "None")]:
            with self.subTest(way):
                report = self.scenario(way, SIGABRT, self.throws)
                self.assertEqual(report["exception"], kind)
                self.assertIn(text, str(report["message"]))
                self.assertRegex(report["signature"], r"engine::fail\(char const\*\) \| main$")
                self.assertNotRegex(report["signature"], "abort|raise|terminate|throw")


class Native(Crashes):
    compiler = "gcc"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("crashes", *WITH_SCENARIOS, CRASHES, *cls.flags,
                                compiler=cls.compiler)
        cls.throws = cls.build("throws", *WITH_SCENARIOS, HERE / "throws.cc", *cls.flags,
                               compiler="g++")

    def test_arithmetic_and_illegal_instructions(self):
        self.assertRegex(self.scenario("divide", SIGFPE)["instruction"], "^idiv")
        self.assertEqual(self.scenario("trap", SIGILL)["instruction"], "ud2")
        report = self.scenario("breakpoint", SIGTRAP)
        self.assertEqual((report["instruction"], report["frame"]["line"]),
                         ("int3", line_of(CRASHES, "breakpoint")))

    def test_a_signal_from_outside_names_its_sender(self):
        report = self.scenario("killed", SIGABRT)
        self.assertNotIn(report["signal"]["sender"], (None, report["pid"]))

    def test_a_thousand_threads(self):
        threads = self.scenario("many_threads")["threads"]
        self.assertEqual(sum(" wait_for_ever " in names(each) for each in threads), 1000)

    def test_a_process_whose_main_thread_has_ended(self):
        report = self.scenario("without_main")
        self.assertEqual(report["threads"][1]["end"], "it has ended")
        self.assertIn("bad_write | crash_later", report["signature"])
        self.assertEqual(report["command"][-1], "without_main")

    def test_a_forked_child_reports_for_itself(self):
        report = self.scenario("in_child", status=SIGSEGV)
        self.assertEqual([each["tid"] for each in report["threads"]], [report["pid"]])

    def test_the_other_threads_are_listed_without_a_free_descriptor(self):
        self.assertIn(" wait_for_ever ",
                      names(thread_named(self.scenario("no_descriptor"), "idle")))

    def test_the_environment_is_left_out(self):
        secret = "hunter2-" * 8
        fixed_layout = [tool("setarch"), "-R"]  # the environment lies right above the stack
        report = self.crash(*fixed_layout, *self.launcher, self.program, "bad_write",
                            status=self.status_of(SIGSEGV), env={"TOKEN": secret})
        raw = report["raw"].read_text()
        self.assertNotIn(secret[:8], raw)
        self.assertNotIn(secret[:8].encode().hex(), raw)


class WithLibrary(Native, ReportCase):
    flags = ["-DWITH_LIBRARY", *WITH_CORE]


class WithSharedLibraryByClang(Native, ReportCase):
    compiler = "clang-19"
    flags = ["-DWITH_LIBRARY", *WITH_SHARED_CORE]


class UnderCatch(Native, ReportCase):
    flags = []
    launcher = [PROGRAM, "catch", "--"]

    @staticmethod
    def status_of(signal):
        return 128 + signal

    def test_faults_stay_unblocked(self):
        self.assertIn("bad_write | blocked", self.scenario("blocked")["signature"])

    def test_the_report_is_printed_with_symbols(self):
        printed = self.scenario("bad_write")["run"].stderr
        self.assertIn(f"SIGSEGV in store at {CRASHES}:{line_of(CRASHES, 'store')}\n", printed)

    def test_a_child_of_a_shell_is_caught_and_the_status_is_the_shells(self):
        report = self.crash(*self.launcher, "sh", "-c", f"{self.program} bad_read; exit 3",
                            status=3)
        self.assertIn("SIGSEGV in bad_read", report["run"].stderr)

    def test_a_program_that_ends_well_is_left_alone(self):
        result = self.crash(*self.launcher, "cat", status=0, reports=0, input="text")["run"]
        self.assertEqual((result.stdout, result.stderr), ("text", ""))

    def test_options(self):
        script = "kill -USR2 $$; echo alive"
        report = self.crash(PROGRAM, "catch", "--signal", "usr2", "--with-environment", "-o", "hang.jsonl", "sh",
                            "-c", script, status=0, env=os.environ | {"TOKEN": "shown"})
        self.assertEqual((report["raw"].name, report["reason"]), ("hang.jsonl", "SIGUSR2"))
        self.assertEqual(report["run"].stdout, "alive\n")
        self.assertIn("TOKEN=shown", report["environment"])

    def test_the_chosen_signal_is_passed_on(self):
        script = "kill -PROF $PPID; until ls | grep -q jsonl; do sleep 0.05; done"
        self.crash(PROGRAM, "catch", "--signal", "PROF", "sh", "-c", script, status=0)

    def test_a_sanitizers_program_is_caught_where_the_sanitizer_is_silent(self):
        for compiler in "gcc", "clang-19":
            program = self.build("checked", *WITH_SCENARIOS, "-fsanitize=address", CRASHES,
                                 compiler=compiler)
            report = self.scenario("failed_assertion", SIGABRT, program)
            self.assertIn("| failed_assertion | main", report["signature"])
            result = self.crash(*self.launcher, program, "bad_read", status=1, reports=0)["run"]
            self.assertRegex(result.stderr, "^AddressSanitizer:DEADLYSIGNAL")

    def test_what_cannot_be_caught_is_said(self):
        for words, status, cause in [
            (["-o", "/nowhere/a.jsonl", "true"], 1, "/nowhere/: No such file"),
            (["--signal", "KILL", "true"], 2, "signal 9 cannot"),
            (["--signal", "LOUD", "true"], 2, "'LOUD'"),
            (["sh", "-c", "kill -TERM $$"], 143, "wrote no report"),
        ]:
            self.assertIn(cause, framewright("catch", *words, status=status).stderr)


class Static(ReportCase):
    def test_a_static_program(self):
        program = self.build("static", *WITH_SCENARIOS, CRASHES, "-DWITH_LIBRARY", *WITH_CORE,
                             "-static")
        for name, signal, signature, message in TABLE:
            with self.subTest(name):
                report = self.crash(program, name, status=-signal)
                self.assertIn(f"| {signature}", report["signature"])
                self.assertIn(message or "None", str(report["message"]))


class Emulated(Crashes):
    knows_access = False  # qemu does not tell

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program, cls.throws = cls.folder / "crashes", cls.folder / "throws"
        for source, program in (CRASHES, cls.program), (HERE / "throws.cc", cls.throws):
            cls.target.compile("gcc", source, *WITH_SCENARIOS, "-DWITH_LIBRARY",
                               *cls.target.with_core(), "-o", program)
        cls.launcher = cls.target.emulator()
        cls.options = ["--debug-dir", cls.target.root / "lib"]


class OnArm(Emulated, ReportCase):
    target = ARM


class OnThumb(Emulated, ReportCase):
    target = THUMB


class OnAArch64(Emulated, ReportCase):
    target = AARCH64


if __name__ == "__main__":
    unittest.main()
