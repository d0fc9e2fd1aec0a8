"""What people share has programs' names, but neither their arguments nor their data."""

import gzip
import json
import os
import shutil
import stat
import unittest
from pathlib import Path

from fixture import HEADER, MODULE, OUTERMOST, PERIOD, PROCESS, SAMPLE, START, THREAD, TOTALS, record
from harness import PROGRAM, framewright
from reports import WITH_SCENARIOS, ReportCase

SECRET = "hunter2!/opensesame"
ENDINGS = ".html", ".json", ".pb.gz", ".folded"


def spellings(piece: str) -> list[str]:
    """As text, as bytes in hexadecimal, and as part of a little-endian number."""
    data = piece.encode()
    return [piece, data.hex(), data.hex(" "), data[::-1].hex()]


def text_of(path: Path) -> str:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")


class Secrets(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("confidant", *WITH_SCENARIOS, "-fno-stack-protector",
                                Path(__file__).with_name("confidant.c"))

    def leaks(self, text):
        return [each for piece in ("hunter", "sesame") for each in spellings(piece) if each in text]

    def outputs(self, command, *arguments):
        """The text of each format, and of the summary."""
        paths = [self.new_folder() / f"out{ending}" for ending in ENDINGS]
        result = framewright(command, *(word for path in paths for word in ("-o", path)), *arguments)
        return {"summary": result.stderr} | dict(zip(ENDINGS, map(text_of, paths)))

    def expect_only_names(self, outputs):
        for kind, text in outputs.items():
            self.assertEqual(self.leaks(text), [], kind)
        for kind in ENDINGS[:3]:
            self.assertIn("confidant", outputs[kind])

    def test_a_profile_has_the_arguments_of_neither_the_command_nor_its_children(self):
        raw = self.new_folder() / "raw.fwp"
        command = ["sh", "-c", f"{self.program} spin '{SECRET}'; true"]
        self.expect_only_names(self.outputs("record", "-o", raw, "--", *command))
        self.expect_only_names(self.outputs("report", raw))

    def test_a_profile_has_the_arguments_on_request(self):
        raw = self.new_folder() / "raw.fwp"
        recorded = self.outputs("record", "--with-arguments", "-o", raw, "--", self.program, "spin", SECRET)
        for outputs in recorded, self.outputs("report", raw, "--with-arguments"):
            for kind in ENDINGS[:3]:
                self.assertIn(f"confidant spin {SECRET}", outputs[kind])

    def test_a_title_that_has_the_arguments_is_cut_to_the_program(self):
        self.expect_only_names(self.outputs("record", "--", self.program, "retitle", "spin", SECRET))
        process = self.start(self.program, "retitle", "serve", SECRET)
        outputs = self.outputs("record", "-p", process.pid, "--duration", 0.3, "--wall")
        self.expect_only_names(outputs)
        self.assertRegex(outputs[".folded"], "^db;")

    def test_blanks_in_a_path_or_in_a_threads_own_name_are_no_arguments(self):
        raw = self.new_folder() / "raw.fwp"
        command = b"/opt/Our Tools/big server\0--jobs\0004\0Compile"
        threads = [b"C2 CompilerThre", b"worker 4"]
        raw.write_bytes(HEADER + b"".join([
            record(START, [0, 0, PERIOD], command),
            record(PROCESS, [1, 0, 500], command),
            record(MODULE, [2, 0, 0x1000, 0], b"/opt/Our Tools/big server", b"", b""),
            *(record(THREAD, [3 + i, 1, 0, 500 + i, 1], name) for i, name in enumerate(threads)),
            *(record(SAMPLE, [3 + i, 0, PERIOD, OUTERMOST, 0], b"") for i in range(len(threads))),
            record(TOTALS, [0, 0, 0, 0, 1])]))
        profile = json.loads(self.outputs("report", raw)[".json"])
        self.assertEqual(profile["meta"]["product"], "big server")
        self.assertEqual([(each["processName"], each["name"].encode()) for each in profile["threads"]],
                         [("big server", name) for name in threads])

    def test_a_text_that_nothing_refers_to_is_in_no_output(self):
        raw = self.new_folder() / "raw.fwp"
        raw.write_bytes(HEADER + b"".join([
            record(START, [0, 0, PERIOD], b"confidant"),
            record(THREAD, [2, 1, 0, 500, 1], b"hunter"),
            record(THREAD, [2, 1, 1, 500, 1], b"renamed"),
            record(SAMPLE, [2, 2, PERIOD, OUTERMOST, 0], b""),
            record(TOTALS, [2, 0, 0, 0, 1])]))
        self.expect_only_names(self.outputs("report", raw))

    def test_a_raw_profile_is_its_owners_alone_even_in_place_of_an_open_file(self):
        new, older, copy, page = (self.new_folder() / name for name in ("a.fwp", "b.fwp", "c.fwp", "d.html"))
        older.touch()
        older.chmod(0o666)
        framewright("record", "-o", new, "-o", older, "-o", page, "--", "true", umask=0o022)
        framewright("report", new, "-o", copy, umask=0o022)
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (new, older, copy, page)],
                         [0o600, 0o600, 0o600, 0o644])

    def caught(self, *arguments, options=(), program=None):
        return self.crash(PROGRAM, "catch", *options, "--", program or self.program, *arguments, SECRET,
                          status=139)

    def test_what_catch_prints_and_the_files_of_report_have_no_arguments_and_no_data(self):
        for way in "crash", "retitle crash", "smash", "leap":
            with self.subTest(way):
                report = self.caught(*way.split())
                files = [report["raw"].with_suffix(ending) for ending in (".txt", ".json")]
                shown = framewright("report", report["raw"], "-o", files[0], "-o", files[1], "--json").stdout
                self.assertIn(SECRET, shown)
                for text in report["run"].stderr, *map(text_of, files):
                    self.assertEqual(self.leaks(text), [], text)
                    self.assertIn(str(self.program), text)
                shared = json.loads(text_of(files[1]))
                self.assertEqual((shared["command"], shared["redacted"]), ([str(self.program)], True))

    def test_a_redacted_report_still_explains_the_crash(self):
        printed = self.caught("crash")["run"].stderr
        for pattern in (r"SIGSEGV in crash_holding", r"pc +0x\w+ +crash_holding\+0x", r"\n  \w+ +withheld\n",
                        r"this thread's stack", r"Top of the stack\n(.*\n)*  0x\w+  main\+0x", "--with-arguments"):
            self.assertRegex(printed, pattern)

    def test_the_owner_and_whoever_asks_get_the_whole_report(self):
        report = self.caught("crash", options=["--with-arguments"])
        saved = report["raw"].with_suffix(".txt")
        framewright("report", report["raw"], "-o", saved, "--with-arguments")
        word = SECRET[:8].encode()[::-1].hex()
        for text in report["run"].stderr, text_of(saved), framewright("report", report["raw"]).stdout:
            self.assertIn(f"crash {SECRET}", text)
            self.assertRegex(text, f"Registers\n(.*\n)*.*{word}(.*\n)*Top of the stack\n(.*\n)*.*{word}")

    def test_a_crash_report_names_a_program_whose_path_has_blanks(self):
        program = shutil.copy(self.program, os.path.join(self.new_folder(), "big server"))
        self.assertRegex(self.caught("crash", program=program)["run"].stderr, r"command +'big server'\n")


if __name__ == "__main__":
    unittest.main()
