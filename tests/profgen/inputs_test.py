"""However a capture is printed, saved or divided, it gives the same profile."""

import re
import unittest
from collections import Counter

from comparing import MODES, ProfgenCase, moved, split_capture
from subjects import compile_subject, record

HEADER = "# ========\n# captured on    : Thu Dec 24 10:00:00 2026\n# cmdline : perf record -b\n#\n"
WARNING = "Warning:\nProcessed 41230 events and lost 2 chunks!\n\nCheck IO/CPU overload!\n\n"
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "header and warnings":
    lambda text: HEADER + text.replace("/0 \n", "/0 \n" + WARNING, 9) + WARNING,
    "warnings in stacks": lambda text: re.sub(r"(\t.*\n)(?=\t)|\Z", r"\1\n" + WARNING, text, 500),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "no blank lines": lambda text: re.sub(r"\n+", "\n", text),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "no indents": lambda text: re.sub(r"(?m)^[ \t]+(?=\w*[a-fx])", "", text),
    "newer fields": lambda text: re.sub(r"(/-/-/\d+) ", r"\1/COND/NON_SPEC_CORRECT_PATH ", text),
    "no flags": lambda text: re.sub(r"/P/-/-/\d+", "", text),
    "tabs": lambda text: text.replace("  0x", "\t0x"),
    "capitals": lambda text: re.sub(r"(?m)^[ \t].*", lambda line: line[0].upper(), text),
    "deleted file": lambda text: re.sub(r"(r-xp .*)", r"\1 (deleted)", text),
    "older events": lambda text: re.sub(r"MMAP2(.*) fe:00 1234 0\]: r-xp", r"MMAP\1]: x", text),
    "mappings of data":
    lambda text: re.sub(r"(PERF.*)\[0x4(.*)r-xp(.*\n)", r"\g<0>\1[0x5\2r--p\3", text),
}


def with_columns(samples, columns):
    return "".join(columns + each for each in samples)


class Inputs(ProfgenCase):
    def test_forms_of_a_capture(self):
        for stacks in False, True:
            program, capture = self.recorded(stacks=stacks)
            clean = self.attempt(program, capture)
            for name, change in FORMS.items():
                with self.subTest(name, stacks=stacks):
                    text = change(capture.read_text())
                    self.assertTrue(text != capture.read_text() or "no blank" in name)
                    result = self.attempt(program, self.save("changed", text))
                    self.assert_same_text(result.stdout, clean.stdout)
                    self.assertEqual(result.stderr, clean.stderr)

    def test_more_columns(self):
        for stacks in False, True:
            program, capture = self.recorded(stacks=stacks)
            events, samples = split_capture(capture)
            expected = self.ours(program, capture)
            for columns in [
                    " 4242 ", "4242/4243 ", "cycles:u: ", "    dd 4242 ", "cc1 ",
                    "cycles:                0",
                    "  worker 12  4242 [001] 12.345678:     10007 br_inst_retired:upp: "
            ]:
                with self.subTest(columns, stacks=stacks):
                    text = events + with_columns(samples, columns)
                    self.assert_same_text(self.ours(program, self.save("columns", text)), expected)

    def test_aggregated_counts(self):
        for kind, stacks in MODES:
            with self.subTest(kind=kind, stacks=stacks):
                program, capture = self.recorded(kind, stacks)
                events, samples = split_capture(capture)
                counted = Counter(samples + samples[::3] * 11)
                text = "".join(f"{count}\n{each.strip(chr(10))}\n"
                               for each, count in counted.items())
                profile = self.assert_as_llvm(program, self.save("counted", events + text))
                repeated = self.save("repeated", events + "".join(counted.elements()))
                self.assert_same_text(profile, self.ours(program, repeated))

    def test_choosing_events(self):
        program, capture = self.recorded(stacks=False)
        events, samples = split_capture(capture)
        names = ["cycles:u", "branches:u", "instructions"]
        mixed = self.save("mixed", events + "".join(f"{names[i % 3]}: {each}"
                                                    for i, each in enumerate(samples)))
        profile = self.assert_as_llvm(program, mixed, "--perf-event=branches:u")
        self.assert_same_text(
            profile, self.ours(program, self.save("third", events + "".join(samples[1::3]))))
        self.assert_as_llvm(program, mixed, "--perf-events", "cycles:u,instructions")
        self.assertIn("takes its whole name",
                      self.attempt(program, mixed, "--perf-event=cycles", status=1).stderr)

    def test_a_fleet_gives_the_profile_of_all_its_captures(self):
        for kind, stacks in MODES:
            with self.subTest(kind=kind, stacks=stacks):
                program, capture = self.recorded(kind, stacks)
                events, samples = split_capture(capture)
                machines = [
                    self.save(f"machine{i}", moved(events + "".join(samples[i::3]), i << 30, i))
                    for i in range(3)
                ]
                reduced = [
                    self.save(f"{each.name}.raw", self.ours(program, each, "--skip-symbolization"))
                    for each in machines
                ]
                expected = self.llvm(program, capture).stdout
                for inputs in (["--perfscript", *machines], ["--up", *reduced],
                               ["--ps", machines[0], "--up", reduced[1], f"--up={reduced[2]}"]):
                    self.assert_same_text(self.ours(program, None, *inputs), expected)
                self.assert_same_text(
                    self.ours(program, None, "--up", *reduced, "--skip-symbolization"),
                    self.ours(program, capture, "--skip-symbolization"))

    def test_an_idle_machine_is_a_warning_and_another_kind_of_capture_an_error(self):
        program, capture = self.recorded()
        result = self.attempt(program, capture, self.save("idle", ""))
        self.assertRegex(result.stderr, "warning: .*idle has no samples")
        self.assert_same_text(result.stdout, self.ours(program, capture))
        flat = self.recorded(stacks=False)[1]
        self.assertIn("has branches alone, and cannot be merged",
                      self.attempt(program, capture, flat, status=1).stderr)
        self.attempt(program, capture, flat, "--ignore-stack-samples")

    def test_forms_of_an_unsymbolized_profile(self):
        program, capture = self.recorded()
        raw = self.ours(program, capture, "--skip-symbolization")
        expected = self.ours(program, None, "--up", self.save("raw", raw))
        for name in "CRLF", "byte order mark", "blank lines", "trailing blanks", "capitals":
            with self.subTest(name):
                self.assert_same_text(self.ours(program, None, "--up", "-", input=FORMS[name](raw)),
                                      expected)

    def test_one_process_of_several(self):
        program, capture = self.recorded()
        events, samples = split_capture(capture)
        other = moved(events + "".join(samples[::2]), 1 << 32, 77)
        both = self.save("both", other + events + "".join(samples))
        self.assert_same_text(self.assert_as_llvm(program, both, "--pid=77"),
                              self.ours(program, self.save("other", other)))
        self.assertIn("not in the process of --pid",
                      self.attempt(program, both, "--pid=5", status=1).stderr)

    def test_process_ids_tell_overlapping_programs_apart(self):
        program, capture = self.recorded(stacks=False)
        events, samples = split_capture(capture)
        text = events + moved(events, 0x1000, 77) + moved(events, 0, 88).replace(
            program.name, "other")
        text += "PERF_RECORD_FORK(4243:4243):(4242:4242)\nPERF_RECORD_FORK(89:89):(88:88)\n"
        text += with_columns(samples[0::3], "4242/4242 ") + with_columns(
            samples[1::3], "4243/4243 ")
        text += moved(with_columns(samples[2::3], "77/78 "), 0x1000, 77)
        text += with_columns(samples[::5], "88/88 ") + with_columns(samples[::7], "89/89 ")
        self.assert_same_text(self.ours(program, self.save("overlapping", text)),
                              self.ours(program, capture))

    def test_overlapping_programs_without_process_ids_are_told_apart_by_their_branches(self):
        program, capture = self.recorded(stacks=False)
        other_capture = self.recorded(stacks=False, source="subject.cc")[1]
        (events, samples), (other_events, other_samples) = map(split_capture, (capture, other_capture))
        text = events + moved(events, 0x1000, 77) + moved(other_events, 0, 88)
        text += "".join(samples[0::2]) + moved("".join(samples[1::2]), 0x1000, 77) + "".join(other_samples)
        result = self.attempt(program, self.save("overlapping", text))
        self.assert_same_text(result.stdout, self.ours(program, capture))
        self.assertIn("several processes have code there; give perf script the fields pid,tid", result.stderr)

    def test_a_lone_address_that_may_be_another_programs_is_not_counted(self):
        program, capture = self.recorded(stacks=False)
        events, samples = split_capture(capture)
        other = moved(events, 0, 88).replace(program.name, "other")
        self.assertIn("give perf script the fields pid,tid",
                      self.attempt(program, self.save("both", other + events + "".join(samples)),
                                   "--leading-ip-only", status=1).stderr)
        before_exec = events.replace(program.name, "other") + "PERF_RECORD_MMAP2 9/9: [0x1000(0x1000) @ 0 00:00 0 0]: r-xp /far\n"
        self.assert_same_text(
            self.ours(program, self.save("exec", before_exec + events + "".join(samples)), "--leading-ip-only"),
            self.ours(program, capture, "--leading-ip-only"))

    def test_branches_that_were_not_taken_are_not_counted(self):
        """Each range gets one at its start. As perf prints them, they have a target all the same."""
        for stacks in False, True:
            program, capture = self.recorded(stacks=stacks)
            expected = self.llvm(program, capture).stdout
            for flag in "PN", "MN", "-N":
                with self.subTest(stacks=stacks, flag=flag):
                    text, count = re.subn(r"(0x\w+)/(0x\w+)/P/-/-/\d+ ", rf"\2/\1/{flag}/-/-/1/COND/- \g<0>",
                                          capture.read_text())
                    self.assertGreater(count, 1000)
                    self.assert_same_text(self.ours(program, self.save("not-taken", text)), expected)

    def test_thousands_of_processes_one_after_another(self):
        program, capture = self.recorded(stacks=False)
        events, samples = split_capture(capture)
        text = "".join(
            moved(events + each, i * 7919 % 1000 << 12, i) for i, each in enumerate(samples))
        self.assert_same_text(self.ours(program, self.save("many", text)),
                              self.ours(program, capture))

    def test_a_jit_that_reports_each_function(self):
        program, capture = self.recorded(stacks=False)
        events, samples = split_capture(capture)
        line = "PERF_RECORD_MMAP2 4242/4242: [{:#x}(0x40) @ 0x80 00:00 0 0]: --xs /jitted.so\n"
        events += "".join(line.format(0x4001000000 + 64 * i) for i in range(400_000))
        jitted = self.save("jitted", events + with_columns(samples, "4242/4242 "))
        self.assert_same_text(self.ours(program, jitted), self.ours(program, capture))

    def test_a_kernel(self):
        """A static program stands in for one, moved as address randomization moves a kernel."""
        program = compile_subject("subject.c", "lines", self.folder / "vmlinux", "-static")
        events, samples = split_capture(record([program, 100], self.folder / "kernel.txt"))
        base, start = int(re.search(r"\[(\w+)", events)[1], 16), 0xffffffff9a000000
        text = f"PERF_RECORD_MMAP -1/0: [{start:#x}(0x1000000) @ {start:#x}]: x "
        text += "[kernel.kallsyms]_text\n"
        text += re.sub(r"(?:(?<=0x)|(?<= ))4[0-9a-f]{5}\b",
                       lambda match: f"{int(match[0], 16) - base + start:x}", "".join(samples))
        self.assert_same_text(self.assert_as_llvm(program, self.save("kernel", text), "--kernel"),
                              self.ours(program, self.folder / "kernel.txt"))
        self.attempt(program, self.folder / "kernel.txt", "--kernel", status=1)


if __name__ == "__main__":
    unittest.main()
