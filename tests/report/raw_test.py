"""`framewright report` on raw profiles: whole, moved, cut short, corrupt or from the future."""

import json
import os
import random
import resource
import unittest

from fixture import (CODE, EXACT, HEADER, LAST_TOTALS, MODULE, NOTE, OUTERMOST, PERIOD, SAMPLE, STACKS, START,
                     THREAD, TOTALS, FixtureCase, described, frame, published_records, raw_profile, record,
                     sample_in)
from harness import SOURCE, framewright


class Raw(FixtureCase):
    def saved(self, contents):
        path = self.folder / "changed.fwp"
        path.write_bytes(contents)
        return path

    def test_stacks_have_their_inlined_calls_and_the_names_of_their_time(self):
        self.assertEqual(self.report(self.raw).stacks, STACKS)
        with open(self.raw, "rb") as file:
            self.assertEqual(self.report("-", stdin=file, env=os.environ | {"TMPDIR": ""}).stacks, STACKS)

    def test_published_functions_are_named_by_their_description_or_their_image(self):
        profile = self.report(self.saved(self.raw.read_bytes() + published_records(self.program)))
        stack = "first;unfinished;outer;inner;hidden;middle;innermost"
        self.assertEqual(profile.stacks, STACKS | {stack: 5})
        self.assertIn("Note: some generated code lacks lines", profile.summary)

    def test_a_published_name_loses_only_a_compilers_suffix(self):
        names = {"render@app.js": "render@app.js", "step.isra.0": "step", "_ZN1a1fEi.cold": "a::f(int)",
                 "generated_code": "generated_code"}
        more = b"".join(described(i + 1, 0x1000 * (i + 8), name.encode()) + sample_in(i + 1)
                        for i, name in enumerate(names))
        profile = self.report(self.saved(self.raw.read_bytes() + more))
        self.assertEqual(profile.stacks, STACKS | {f"first;{shown}": 1 for shown in names.values()})
        self.assertIn("generated_code  (generated)", profile.summary)

    def test_a_function_that_is_compiled_again_and_again_adds_no_stacks(self):
        def stack_count(copies):
            more = b"".join(described(i, 0x8000 + 64 * i, b"again") + sample_in(i) for i in range(1, copies + 1))
            profile = self.report(self.saved(self.raw.read_bytes() + more), "-o", self.folder / "again.json")
            self.assertEqual(profile.time_in("again"), copies)
            threads = json.loads((self.folder / "again.json").read_text())["threads"]
            return sum(thread["stackTable"]["length"] for thread in threads)

        self.assertEqual(stack_count(500), stack_count(1))

    def test_an_output_goes_through_a_link_to_a_file_that_is_yet_to_be_made(self):
        (self.folder / "runs").mkdir()
        (self.folder / "latest.folded").symlink_to("runs/new.folded")
        framewright("report", self.raw, "-o", self.folder / "latest.folded")
        self.assertIn("innermost 60", (self.folder / "runs/new.folded").read_text())

    def test_the_summary_accounts_for_everything(self):
        summary = self.report(self.raw).summary
        for fact in (
            "0.12 s of CPU time (0.10 user, 0.03 system) in 0.25 s elapsed",
            "100 samples of 2 threads at 1000 Hz",
            "90.0% of the stacks are complete\n  10 ended early: no unwind table",
            "3 samples lost; 0.03 s of the CPU time (20.0%) went unsampled",
            "  60.0%   60.0%  hidden  (small)",
        ):
            self.assertIn(fact, summary)

    def test_a_lack_of_samples_is_blamed_on_cpu_time_only_if_that_was_too_little(self):
        start = HEADER + record(START, [0, 0, PERIOD], b"idle")
        for totals, line in (([PERIOD // 2, 0, 0, 1], "No samples: a thread gets one for each 1.0 ms of CPU time"),
                             ([400 * PERIOD, 0, 0, 1], "No samples, although the CPU time was enough for about 400\n"),
                             ([PERIOD // 2, 0, 7, 1], "No samples\n7 samples lost"),
                             ([0, 0, 0, 0], "No samples\n")):
            self.assertIn(line, self.report(self.saved(start + record(TOTALS, [0, *totals]))).summary)

    def test_the_note_on_a_module_without_names_says_what_is_known(self):
        looping = self.folder / "looping"
        looping.symlink_to(looping)
        for path, build_id, note in (
            (b"", b"\xab\xcd", "a module whose path was not recorded was not found by its build ID, abcd;"),
            (b"", b"", "a module whose path was not recorded has no build ID either;"),
            (bytes(looping), b"", f"{looping}: Too many levels of symbolic links;"),
            (bytes(self.folder / "absent"), b"", f"{self.folder}/absent: No such file or directory;"),
        ):
            more = record(MODULE, [9, 0, 0x1000, 0], path, build_id, b"")
            more += record(SAMPLE, [2, 0, PERIOD, OUTERMOST, 0], frame(9, 0x10))
            self.assertIn(f"Note: {note}", self.report(self.saved(self.raw.read_bytes() + more)).summary)

    def test_another_machine_finds_the_program_by_build_id_and_never_uses_another(self):
        source = ["-O1", "-g", SOURCE / "tests/symbols/small.c"]
        program = self.build("moved", *source)
        raw = self.saved(raw_profile(program))
        store = self.folder / "store"
        store.mkdir()
        program.rename(store / "moved")
        self.assertRegex(self.report(raw).summary, f"Note: {program}: .*no names")
        self.build("moved", '-DGREETING="other"', *source)
        profile = self.report(raw)
        self.assertIn("its build ID differs", profile.summary)
        self.assertEqual(profile.time_in(r"^first;moved\+0x\w+;moved\+0x\w+$"), 60)
        self.assertEqual(self.report(raw, "--debug-dir", store).stacks, STACKS)

    def test_later_records_and_fields_are_skipped(self):
        later = record(200, [1, 2], b"?") + record(NOTE, [], b"a note", extra=b"\x05\x06")
        profile = self.report(self.saved(self.raw.read_bytes() + later))
        self.assertEqual(profile.stacks, STACKS)
        self.assertIn("Note: a note", profile.summary)

    def test_a_profile_that_is_cut_short_gives_its_start_and_says_so(self):
        profile = self.report(self.saved(self.raw.read_bytes()[:-300]))
        self.assertIn("changed.fwp is cut short at offset", profile.summary)
        self.assertEqual(profile.time_in("innermost"), 60)

    def test_a_tear_at_any_byte_invents_nothing_and_loses_at_most_one_sample_before_it(self):
        stack = frame(0, 0x7000_1000, EXACT) + frame(0, 0x7000_2001) + frame(0, 0x7000_3001)
        head = HEADER + record(START, [10**13, 0, PERIOD], b"torn") + record(THREAD, [2, 1, 0, 500, 1], b"first")
        for i, name in enumerate([b"inner", b"middle", b"outer"]):
            head += record(CODE, [1, 0, 0x7000_1000 + 0x1000 * i, 1], name)
        sample = record(SAMPLE, [2, 10**13, PERIOD, OUTERMOST, 0], stack)
        whole = head + 40 * sample + record(TOTALS, [10**13, 0, 0, 0, 1])
        noise = random.Random(17)
        tails = {"nothing": lambda size: b"", "zeros": bytes, "ones": lambda size: b"\xff" * size,
                 "text": lambda size: b"a" * size, "noise": noise.randbytes,
                 "zeros to the record's end": lambda size: bytes((size - 1) % len(sample) + 1)}
        for kept in range(len(sample)):
            tear = len(head) + 20 * len(sample) + kept
            for kind, tail in tails.items():
                with self.subTest(kind, kept=kept):
                    profile = self.report(self.saved(whole[:tear] + tail(200 * len(sample) - kept)))
                    self.assertIn("changed.fwp is cut short at offset", profile.summary)
                    self.assertNotIn("later version", profile.summary)
                    self.assertEqual(list(profile.stacks), ["first;outer;middle;inner"])
                    self.assertIn(profile.time_in(), (19, 20))

    def test_a_profile_that_stops_after_a_record_or_has_junk_after_its_end_loses_nothing(self):
        whole = self.raw.read_bytes()
        for contents, note in ((whole[:-len(LAST_TOTALS)], "is cut short"),
                               (whole + bytes(4096), f"has a whole profile up to offset {len(whole)}"),
                               (whole + random.Random(3).randbytes(4096), "the 4096 bytes after it")):
            profile = self.report(self.saved(contents))
            self.assertEqual(profile.stacks, STACKS)
            self.assertIn(note, profile.summary)

    def test_a_huge_hole_at_the_end_costs_no_time(self):
        path = self.saved(self.raw.read_bytes()[:-300])
        os.truncate(path, 20 << 30)
        self.assertEqual(self.report(path, timeout=10).time_in("innermost"), 60)

    def test_bad_input_is_named_and_leaves_an_older_output_alone(self):
        whole = self.raw.read_bytes()
        output = self.folder / "older.html"
        output.write_text("older")
        for contents, message in (
            (b"", "the file is empty"),
            (b"main;work 1\n", "not a raw profile"),
            (HEADER, "offset 16: the file ends before its first record"),
            (HEADER[:12] + b"\x02\0\0\0", "a raw profile of version 2 needs a later"),
            (whole + whole, f"offset {len(whole)}: another profile begins here"),
            (whole + record(SAMPLE, [1]), f"offset {len(whole)}: a record is too short"),
        ):
            with self.subTest(message):
                result = framewright("report", self.saved(contents), "-o", output, status=1)
                self.assertIn(f"changed.fwp: {message}", result.stderr)
                self.assertEqual(output.read_text(), "older")

    def test_an_output_that_cannot_be_finished_does_not_appear(self):
        home = self.folder / "full"
        home.mkdir()

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        options = {"status": 1, "preexec_fn": limit, "restore_signals": False}
        result = framewright("report", self.raw, "-o", home / "big.html", **options)
        self.assertIn("big.html: File too large", result.stderr)
        self.assertEqual(os.listdir(home), [])


if __name__ == "__main__":
    unittest.main()
