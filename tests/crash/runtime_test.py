"""What a runtime adds to its reports, and where they go."""

import os
import unittest
from pathlib import Path
from signal import SIGSEGV

from cross import SIGNING, THUMB
from harness import PROGRAM, WITH_CORE, WITH_LLVM_UNWINDER, framewright, run
from reports import (MIXED_STACK, WITH_SCENARIOS, ReportCase, core_limit, names, read_report,
                     thread_named)

RUNTIME = Path(__file__).with_name("runtime.c")


def phases(thread):
    return [" ".join(filter(None, each.values())) for each in thread["phases"]]


class Runtime:
    launcher = []
    options = []

    def scenario(self, *words, status=-SIGSEGV, **settings):
        return self.crash(*self.launcher, self.program, *words, status=status, options=self.options,
                          **settings)

    def test_phases_annotations_and_the_last_events(self):
        report = self.scenario("phases")
        self.assertEqual(phases(report["threads"][0]),
                         ["compiling rehash", "optimizer", "partial redundancy elimination"])
        self.assertEqual(phases(thread_named(report, "collector")), ["collecting"])
        self.assertEqual(set(report["annotations"]), {"tier", "script"})
        self.assertEqual(report["annotations"]["tier"], "2")
        self.assertEqual([each["text"] for each in report["events"]],
                         [str(i) for i in range(2000 - 512, 2000)])
        summary = framewright("report", report["raw"]).stdout.split("\n\n")[0]
        self.assertIn("compiling rehash > optimizer > partial redundancy elimination", summary)
        self.assertLessEqual(len(summary.splitlines()), 24)

    def test_overwritten_phases_are_said_to_be_lost(self):
        thread = self.scenario("broken_phases")["threads"][0]
        self.assertEqual([each["what"] for each in thread["phases"]], ["inner"])
        self.assertTrue(thread["phases_lost"])

    def test_generated_and_interpreted_frames_on_every_thread(self):
        report = self.scenario("generated")
        crashed = report["threads"][0]
        self.assertIn(f" bad_write {MIXED_STACK} generated main ", names(crashed))
        self.assertIn(f" wait_for_ever {MIXED_STACK} ", names(thread_named(report, "script")))
        self.assertEqual(
            [(each["kind"], each["file"], each["line"]) for each in crashed["frames"][1:5]],
            [("generated", "lib.js", 31), ("generated", "main.js", 12), ("interpreted", None, None),
             ("interpreted", "main.js", 7)])
        self.assertEqual([(each["kind"], each["text"]) for each in report["events"][-2:]],
                         [("published", "brief"), ("retired", "brief")])

    def test_agents_run_after_the_report_and_may_fail_in_any_way(self):
        report = self.scenario("agents", "report.jsonl")
        self.assertEqual({each["name"]: each["failure"] for each in report["agents"]}, {
            "file": None, "bad_write": "SIGSEGV", "abort": "SIGABRT", "recurse": "SIGSEGV",
            "deadlock": "its time ran out", "spin": "its time ran out", "section": None,
            "leave": "it called exit", "loss": "a file could not be written"})
        self.assertEqual({each["name"]: each["text"] for each in report["sections"]},
                         {"begun": "xxxxxx", "graph": "v1 = add v2, v3 with its fault"})
        copy, _ = report["files"]
        self.assertTrue(read_report(copy, *self.options)["whole"])

    def test_a_call_or_a_signal_reports_without_dying_and_nothing_is_overwritten(self):
        report = self.scenario("asks", "hang.jsonl", status=0, reports=2)
        self.assertEqual((report["kind"], report["reason"]), ("request", "no progress"))
        self.assertRegex(names(report["threads"][0]), "^ asks main ")
        second = read_report(report["raw"].with_name("hang-2.jsonl"), *self.options)
        self.assertIn(" collect ", names(thread_named(second, "collector")))
        self.assertEqual(self.scenario("is_asked", status=0)["reason"], "SIGUSR2")

    def test_a_protected_calls_handler_reports_and_goes_on(self):
        report = self.scenario("reports_and_survives", status=0)
        self.assertEqual(report["reason"], "the compiler failed")
        self.assertIn("SIGSEGV | bad_write | optimize", report["signature"])
        self.assertEqual(phases(report["threads"][0])[0], "optimizer")

    def test_a_fault_that_is_passed_on_or_whose_handler_faults_is_a_crash(self):
        self.assertIn("SIGSEGV | bad_write", self.scenario("passes")["signature"])
        first, second, *_ = self.scenario("handler_faults")["threads"]
        self.assertRegex(names(first), "^ bad_write ")
        self.assertRegex(names(second), "^ fail_too ")


class Native(Runtime, ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("runtime", *WITH_SCENARIOS, RUNTIME, *WITH_CORE)

    def test_only_a_live_protected_call_on_the_same_stack_takes_a_fault(self):
        sources = [RUNTIME.with_name(name) for name in ("abandoned.cc", "without_trace.S")]
        for flags in [], WITH_LLVM_UNWINDER:
            program = self.build("abandoned", *WITH_SCENARIOS, *sources, *WITH_CORE, *flags,
                                 compiler="g++")
            for name, taker in [("thrown", ""), ("thrown_inside", "outer\n"), ("suspended", ""),
                                ("interleaved", "task\n"), ("overflows", "deep\n" * 3)]:
                with self.subTest(name):
                    report = self.crash(program, name, status=0 if taker else -SIGSEGV,
                                        reports=0 if taker else 1)
                    self.assertEqual(report["run"].stdout, taker)

    def test_the_environment_on_request(self):
        report = self.scenario("with_environment", env={"TOKEN": "shown"})
        self.assertEqual(report["environment"], ["TOKEN=shown"])

    def test_a_report_that_fills_the_disk_is_read_as_far_as_it_goes(self):
        report = self.scenario("disk_full")
        self.assertIn("cut short: file too large", report["run"].stderr)
        self.assertFalse(report["whole"])
        self.assertIn("SIGSEGV | bad_write | disk_full | main", report["signature"])

    def test_a_bad_place_is_refused_and_one_that_vanishes_is_replaced(self):
        refusal = run(self.program, "bad_write", "/nowhere/a.jsonl", status=1).stderr
        self.assertIn("/nowhere/: No such file", refusal)
        wanted, spare = self.new_folder(), self.new_folder()
        result = run(self.program, "folder_gone", wanted, status=-SIGSEGV, cwd=self.folder,
                     env={"TMPDIR": spare}, preexec_fn=core_limit(0))
        [raw] = spare.iterdir()
        self.assertIn(f"in {raw} (not in {wanted}/: no such folder)", result.stderr)

    def test_nothing_is_written_to_a_file_that_has_become_descriptor_2(self):
        report = self.scenario("reuses_standard_error")
        self.assertEqual(report["raw"].with_name("data").read_text(), "")

    def test_a_link_is_not_followed(self):
        folder = self.new_folder()
        (folder / "a.jsonl").symlink_to(folder / "target")
        self.scenario("bad_write", folder / "a.jsonl", reports=0)
        self.assertEqual(sorted(os.listdir(folder)), ["a-2.jsonl", "a.jsonl"])

    def test_under_catch_there_is_one_report_with_the_runtimes_additions(self):
        for name, part in ("phases", "compiling rehash"), ("agents", "v1 = add v2, v3"):
            report = self.crash(PROGRAM, "catch", self.program, name, "own.jsonl", status=139)
            self.assertIn(part, report["run"].stderr)
        self.crash(PROGRAM, "catch", self.program, "reports_and_survives", status=0)


class Emulated(Runtime):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.folder / "runtime"
        cls.target.compile("gcc", RUNTIME, *WITH_SCENARIOS, *cls.target.with_core(), "-o",
                           cls.program)
        cls.launcher = cls.target.emulator()
        cls.options = ["--debug-dir", cls.target.root / "lib"]


class OnThumb(Emulated, ReportCase):
    target = THUMB
    test_generated_and_interpreted_frames_on_every_thread = None  # there is no JIT for it


class OnAArch64(Emulated, ReportCase):
    target = SIGNING


if __name__ == "__main__":
    unittest.main()
