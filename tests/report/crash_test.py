"""`framewright report` on raw crash reports."""

import json
import random
import re
import shutil
import unittest
from signal import SIGSEGV

from harness import SOURCE, framewright, run, tool
from reports import WITH_SCENARIOS, ReportCase, line_of, names, read_report
from waiters import plain_core

CRASHES = SOURCE / "tests/crash/crashes.c"


class CrashReport(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build_crashes("crashes")

    @classmethod
    def build_crashes(cls, name, *flags):
        return cls.build(name, *WITH_SCENARIOS, CRASHES, "-DWITH_LIBRARY", f"-I{SOURCE}/include",
                         plain_core(), *flags)

    def raw(self, name, program=None):
        return self.crash(program or self.program, name, status=-SIGSEGV)["raw"]

    def saved(self, contents):
        path = self.new_folder() / "saved.jsonl"
        path.write_bytes(contents)
        return path

    def test_the_summary_comes_first_and_then_the_machines_state(self):
        printed = framewright("report", self.raw("bad_write")).stdout
        self.assertEqual(printed.splitlines()[:2],
                         [f"SIGSEGV in store at {CRASHES}:{line_of(CRASHES, 'store')}",
                          "  cause        address not mapped: write at 0x10"])
        for pattern in (r"#0 +0x\w+ store at \S+ \[inlined\]\n +#0 +0x\w+ bad_write at",
                        r"c7 0. 01 00 00 00 +mov dword ptr \[r..\], 0x01",
                        r"pc +0x\w+ +bad_write\+0x",
                        r"rsp +0x\w+ +this thread's stack, in frame #0",
                        r"0x0+10 +nowhere"):
            self.assertRegex(printed, pattern)

    def test_recursion_is_folded_and_both_ends_of_the_stack_are_kept(self):
        stack = framewright("report", self.raw("overflow")).stdout.split("\n\n")[1]
        self.assertLess(len(stack.splitlines()), 15)
        folded = int(re.search(r"(\d+) more frames of recursion in p.ng, p.ng", stack)[1])
        self.assertAlmostEqual(int(re.search(r"#(\d+) +0x\w+ main ", stack)[1]), folded, delta=8)

    def test_a_signature_is_stable_across_runs_and_builds(self):
        other = self.build_crashes("other", "-O1", "-no-pie")
        for name in "overflow", "in_libc", "raised":
            programs = self.program, self.program, self.program, other
            self.assertEqual(len({read_report(self.raw(name, each))["signature"]
                                  for each in programs}), 1)

    def test_debug_files_are_found_by_build_id_and_wrong_ones_are_named(self):
        shipped, store = self.new_folder() / "app", self.new_folder()
        run(tool("strip"), self.program, "-o", shipped)
        raw = self.raw("bad_read", shipped)
        report = read_report(raw)
        self.assertRegex(report["signature"], r"^SIGSEGV \| app\+0x\w+ \|")
        self.assertIn(str(shipped), str(report["notes"]))

        [build_id] = [each["build_id"] for each in report["modules"]
                      if each["path"] == str(shipped)]
        debug = store / f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        debug.parent.mkdir(parents=True)
        run(tool("objcopy"), "--only-keep-debug", self.program, debug)
        shutil.copy(self.build_crashes("later", "-O1"), shipped)
        report = read_report(raw)
        self.assertRegex(names(report["threads"][0]), r"^ \?\? \?\? ")
        self.assertRegex(str(report["notes"]), f"{shipped}.*build ID")
        shipped.unlink()
        self.assertIn(f"{shipped}: No such file", str(read_report(raw)["notes"]))
        self.assertEqual(read_report(raw, "--debug-dir", store)["frame"]["line"],
                         line_of(CRASHES, "bad_read"))

    def test_a_report_that_is_cut_anywhere_gives_what_it_holds(self):
        contents = self.raw("bad_write").read_bytes()
        whole = names(read_report(self.saved(contents))["threads"][0])
        for size in range(contents.index(b"\n"), len(contents) - 2, len(contents) // 12):
            report = read_report(self.saved(contents[:size]))
            self.assertFalse(report["whole"])
            self.assertIn("cut short", str(report["notes"]))
            self.assertTrue(all(whole.startswith(names(each)) for each in report["threads"]))

    def test_zeros_or_garbage_after_the_cut_change_nothing(self):
        contents = self.raw("bad_write").read_bytes()
        path = self.saved(b"")
        for size in range(contents.index(b"\n") + 9, len(contents) - 20, len(contents) // 6):
            path.write_bytes(contents[:size])
            expected = read_report(path)
            for tail in bytes(8192), random.Random(size).randbytes(8192), b"\n{}\n{]\n" * 20:
                path.write_bytes(contents[:size] + tail)
                self.assertEqual(read_report(path), expected)

    def test_a_report_as_users_pass_it_on_reads_the_same(self):
        contents = self.raw("bad_write").read_bytes()
        expected = read_report(self.saved(contents))
        logged = b"".join(b"Dec 29 10:00:00 app[7]: " + line for line in contents.splitlines(True))
        for changed in (contents.replace(b"\n", b"\r\n"), contents.replace(b"\n", b"\n\n"),
                        b"\xef\xbb\xbf" + contents, b"My crash:\n" + contents + b"Thanks\n", logged,
                        contents.replace(b'{"type":"frame"',
                                         b'{"type":"new"}\n{"new":1,"type":"frame"')):
            self.assertNotEqual(changed, contents)
            self.assertEqual(read_report(self.saved(changed)), expected)
        self.assertEqual(read_report("-", input=contents.decode()), expected)

    def test_bad_input_is_named_with_its_place(self):
        contents = self.raw("bad_write").read_bytes()
        for changed, cause in [(contents.replace(b'"version":1', b'"version":2'),
                                ":1: .*version 2"),
                               (contents.decode().encode("utf-16"), ": .*UTF-16"),
                               (b'{"a":1}\n', ": no line begins"),
                               (contents[:60], ":1: .*damaged")]:
            path = self.saved(changed)
            self.assertRegex(framewright("report", path, status=1).stderr, f"{path}{cause}")
        lines = contents.splitlines(True)
        lines[4] = lines[4][:15] + b"\n"
        self.assertIn("saved.jsonl:5: this line is damaged",
                      str(read_report(self.saved(b"".join(lines)))["notes"]))

    def test_outputs(self):
        raw, text, data = self.raw("bad_read"), self.folder / "a.txt", self.folder / "a.json"
        framewright("report", raw, "-o", text, "-o", data, "--with-arguments")
        self.assertEqual(text.read_text(), framewright("report", raw).stdout)
        self.assertEqual(json.loads(data.read_text()), read_report(raw))
        self.assertIn(".txt", framewright("report", raw, "-o", "a.html", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
