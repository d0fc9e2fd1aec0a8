"""Faults in a capture are counted and reported, and bad use is refused with its cause."""

import gzip
import os
import pty
import re
import subprocess
import unittest
from contextlib import suppress

from binaries import build_id_of
from comparing import ProfgenCase, split_capture, totals
from harness import PROGRAM, framewright, run
from subjects import HERE, compile_subject, record


class Faults(ProfgenCase):
    def setUp(self):
        self.binary, self.capture = self.recorded()
        self.events, self.samples = split_capture(self.capture)

    def check_counted(self, sample, message, line):
        """`line` counts from the sample's first. It comes late, for another thread to read."""
        before = self.events + "".join(self.samples)
        path = self.save("faulty", before + sample + "".join(self.samples[:50]))
        result = self.attempt(self.binary, path)
        self.assertRegex(result.stderr,
                         rf" 1 {message}.*\(first at {path}:{before.count(chr(10)) + line}\)")
        return result.stdout

    def parts(self):
        """The frames and branches of a sample that is well inside the binary, and not just after a call."""
        listing = run("objdump", "-d", "--no-show-raw-insn", self.binary).stdout
        after_calls = {int(each, 16) for each in re.findall(r"\tcall .*\n(?= *(\w+):)", listing)}
        for sample in self.samples:
            frames = re.findall(r"\t +(\w+)", sample)
            branches = re.findall(r"0x(\w+)/0x(\w+)", sample)
            is_inside = all(each.startswith("400000") for branch in branches for each in branch)
            is_plain = len(frames) > 5 and int(frames[0], 16) % 0x1000000 not in after_calls
            if is_plain and is_inside and " 1 of 1 " in self.attempt(
                    self.binary, self.save("one", self.events + sample), status=None).stderr:
                return frames, branches
        raise AssertionError("no such sample")

    def sample(self, frames, branches):
        return ("".join(f"\t{each:>16}\n" for each in frames) +
                "".join(f" 0x{source}/0x{target}/P/-/-/0 " for source, target in branches) + "\n")

    def test_faults_within_a_sample_are_counted_and_treated_as_in_llvm(self):
        frames, branches = self.parts()
        caller = int(frames[1], 16)
        within_call, after_call = f"{caller - 1:x}", f"{caller:x}"
        newest, main = branches[0], frames[-4]
        cases = {
            "addresses between instructions": (frames, [newest, (within_call, newest[0])]),
            "ranges dropped: they run backward": (frames, [(after_call, newest[1]),
                                                           (newest[0], main)]),
            "ranges dropped: they cross a jump": (frames, [(main, newest[1]),
                                                           (newest[0], after_call)]),
            "ranges dropped: one end is outside": (frames, [newest, (newest[0], "7f0000000000")]),
            "places where a call stack disagrees": ([main, *frames[1:]], [newest]),
            "call stacks cut at a return address": ([frames[0], frames[0]], [newest]),
        }
        if int(main, 16) < caller:
            one, other = list(cases)[1:3]
            cases[one], cases[other] = cases[other], cases[one]
        for message, (own_frames, own_branches) in cases.items():
            with self.subTest(message):
                profile = self.check_counted(self.sample(own_frames, own_branches), message,
                                             len(own_frames) + 1)
                self.assert_same_text(profile,
                                      self.llvm(self.binary, self.folder / "faulty").stdout)

    def test_broken_lines_are_counted(self):
        frames, branches = self.parts()
        whole = self.sample(frames, branches)
        last = len(frames) + 1
        self.check_counted("400634\n", "lines with a number alone", 1)
        self.check_counted("Profile of Tuesday\n", "lines skipped", 1)
        self.check_counted("PERF_RECORD_MMAP2 12/12: [0x1000(\n", "mmap events skipped", 1)
        self.check_counted(whole.replace("/0  0x", "/0  0z", 1), "branch stacks cut", last)
        self.check_counted(self.sample([], branches), "dropped: no call stack", 1)
        self.check_counted(self.sample(frames, []), "dropped: no branches", 1)
        self.check_counted(self.sample(frames[:1] + frames[1:2] * 5000, branches[:1]),
                           "stacks cut at the limit", 1)

    def test_a_capture_cut_anywhere_keeps_its_whole_branches(self):
        frames, branches = self.parts()
        before = self.events + "".join(self.samples[-40:])
        text = self.sample(frames, branches[:3])
        for size in range(len(text) - 110, len(text), 3):
            with self.subTest(text[:size]):
                result = self.attempt(self.binary, self.save("cut", before + text[:size]),
                                      "--skip-symbolization")
                count = len(re.findall(r"0x\w+/0x\w+/", text[:size]))
                whole = before + (self.sample(frames, branches[:count]) if count else "")
                self.assert_same_text(
                    result.stdout,
                    self.ours(self.binary, self.save("whole", whole), "--skip-symbolization"))
                if text[:size].split("\n")[-1].strip():
                    self.assertIn("1 truncated last line", result.stderr)

    def test_the_summary_accounts_for_every_sample(self):
        message = self.attempt(self.binary, self.capture).stderr
        used, total = map(int, re.search(r"(\d+) of (\d+) samples used", message).groups())
        dropped = list(map(int, re.findall(r"(\d+) dropped: ", message)))
        self.assertEqual((total, used + sum(dropped), len(dropped)), (len(self.samples), total, 2))

    def test_a_range_that_ends_inside_an_instruction_at_the_start_of_a_symbol(self):
        source = self.save("overlap.c", 'int main(void) { __asm__("f: .byte 0x3c; g: nop; nop"); }')
        program = self.build("overlap", "-g", "-no-pie", source)
        f, g = (re.search(rf"0*(\w+) t {name}\n", run("nm", program).stdout)[1] for name in "fg")
        capture = self.save("overlap.txt", f"PERF_RECORD_MMAP2 1/1: [0x401000(0x1000) @ 0x1000 00:00 1 0]: r-xp {program}\n"
                                           f"\t{f}\n 0x{g}/0x{f}/P/-/-/0  0x{g}/0x{f}/P/-/-/0\n")
        self.assertRegex(self.attempt(program, capture, status=None).stderr, r" 1 .*range.*\(first at")

    def test_corrupt_ranges_of_inlined_calls_are_a_warning(self):
        broken = self.folder / "ranges" / self.binary.name
        broken.parent.mkdir()
        run("objcopy", "--update-section", f".debug_rnglists={self.save('rnglists', bytes(12))}", self.binary, broken)
        self.assertIn("the ranges of an inlined call are corrupt", self.attempt(broken, self.capture).stderr)

    def test_an_output_that_names_no_file_is_refused_at_once(self):
        result = framewright("profgen", "--binary", self.binary, "--ps", "absent", "-o", "absent/", status=1,
                             cwd=self.folder)
        self.assertIn("'absent/': it names no file", result.stderr)

    def test_too_few_samples(self):
        program, capture = self.recorded(stacks=False)
        self.assertNotIn("too few", self.attempt(program, capture).stderr)
        events, samples = split_capture(capture)
        few = self.save("few", events + "".join(samples[::40]))
        factor = re.search(r"with (\S+)x more samples", self.llvm(program, few).stderr)[1]
        self.assertRegex(
            self.attempt(program, few).stderr, f"too few samples.* {factor} times as many")

    def test_captures_that_are_refused(self):
        text = self.capture.read_text()
        cases = {
            "it has no samples at all": self.events,
            "give perf script --show-mmap-events": "".join(self.samples),
            "it goes in --perfdata": b"PERFILE2h\0\0\0",
            "offset 3: a zero byte; it is compressed": gzip.compress(text.encode()),
            "in UTF-16": text.encode("utf-16"),
            "end with CR alone": text.replace("\n", "\r"),
            "a line of more than": text + "x" * (1 << 20),
        }
        for message, contents in cases.items():
            with self.subTest(message):
                path = self.save("refused", contents)
                self.assertRegex(
                    self.attempt(self.binary, path, status=1).stderr, f"{path}.*{message}")
        self.assertIn("Is a directory", self.attempt(self.binary, self.folder, status=1).stderr)

    def test_unsymbolized_profiles_that_are_refused(self):
        cases = {
            "2: the file is truncated; expected a range": "2\n10-20:1\n",
            '2: expected a range, as FIRST-LAST:COUNT, not "10-20"': "1\n10-20\n0\n",
            "3: expected a branch": "0\n1\n10-20:1\n",
            "1: expected a context of function names": "[0x10 @ 0x20]\n0\n0\n",
            "1: expected a context of at most": "[" + "a:1 @ " * 5000 + "a]\n0\n0\n",
            "4: expected a context in square": "[main]\n0\n0\n0\n0\n",
        }
        for message, contents in cases.items():
            with self.subTest(message):
                path = self.save("raw", contents)
                self.assertIn(f"{path}:{message}",
                              self.attempt(self.binary, None, "--up", path, status=1).stderr)

    def test_build_ids_in_events(self):
        own = build_id_of(self.binary)

        def with_id(build_id, name):
            return re.sub(rf"fe:00 1234 0(\]: r-xp ){self.binary}", rf"<{build_id}>\1{name}",
                          self.capture.read_text())

        self.assertRegex(
            self.attempt(self.binary, self.save("ids", with_id("ab" * 20, self.binary)),
                         status=1).stderr, f"the build ID of {self.binary} in the capture differs")
        self.assert_same_text(
            self.ours(self.binary, self.save("ids", with_id(own, "/srv/renamed"))),
            self.ours(self.binary, self.capture))

    def test_another_program_at_the_same_address(self):
        first = compile_subject("subject.c", "lines", self.folder / "first", "-no-pie")
        other = compile_subject("subject.c", "lines", self.folder / "other", "-no-pie", "-O1")
        capture = record([first, 100], self.folder / "first.txt")
        self.assertIn(f"  {first}\n", self.attempt(other, capture, status=1).stderr)
        other.replace(first)
        self.assertIn("is of another build", self.attempt(first, capture, status=1).stderr)

    def test_counts_below_a_caller_without_debug_information(self):
        """In a static program, libc's start-up code is such a caller of everything."""
        def total(profile):
            return sum(total for total, _ in totals(profile).values())

        program = compile_subject("subject.c", "lines", self.folder / "static", "-static")
        capture = record([program, 500], self.folder / "static.txt", stacks=1, period=700)
        self.assertRegex(self.attempt(program, capture, "--cut-at-unknown-callers=0").stderr,
                         r"(?s)\d\d% of the counts are lost.*ranges dropped: in code without debug")
        kept = self.attempt(program, capture)
        self.assertNotIn("are lost", kept.stderr)
        self.assertAlmostEqual(total(kept.stdout) / total(self.ours(self.binary, self.capture)), 1,
                               delta=0.1)

    def test_binaries_that_are_refused(self):
        bare = self.build("bare", "-O2", HERE / "subject.c")
        run("objcopy", "--only-keep-debug", self.binary, self.folder / "debug")
        cases = {
            "not an ELF file": [self.capture],
            "has no debug information": [bare],
            "must be a linked program": [self.build("object.o", "-c", "-g", HERE / "subject.c")],
            "goes in --debug-binary": [self.folder / "debug"],
            "neither for x86-64 nor":
            [self.build("arm", "-g", HERE / "subject.c", compiler="arm-linux-gnueabihf-gcc")],
            "its build ID differs": [bare, "--debug-binary", self.binary],
            "it is no DWARF package": [self.binary, "--dwp", bare],
        }
        for message, (binary, *flags) in cases.items():
            with self.subTest(message):
                self.assertIn(message, self.attempt(binary, self.capture, *flags, status=1).stderr)

    def test_bad_usage(self):
        cases = {
            "the flag --show-disassembly-only is not supported": ["--show-disassembly-only"],
            "the flag -llvm-sample-profile is not supported": ["-llvm-sample-profile=x"],
            "--format takes extbinary, binary or text, not 'gcc'": ["--format=gcc"],
            "--compress-recursion takes a number from -1": ["--compress-recursion", "-2"],
            "--kernel takes 1, 0, true or false": ["--kernel=maybe"],
            "'0' follows no flag": ["--csspgo-preinliner", "0"],
        }
        for message, flags in cases.items():
            with self.subTest(message):
                self.assertIn(message,
                              self.attempt(self.binary, self.capture, *flags, status=2).stderr)
        self.assertIn("--binary must", framewright("profgen", status=2).stderr)
        self.assertIn("--pid needs a value", framewright("profgen", "-pid", status=2).stderr)
        self.assertIn("Example:", framewright("profgen", "-help").stdout)

    def test_a_failure_leaves_the_old_output_and_no_input_is_overwritten(self):
        old = self.save("old.prof", "kept")
        framewright("profgen", "-binary", self.binary, "-ps", self.save("empty", ""), "-o", old,
                    status=1)
        self.assertEqual(old.read_text(), "kept")
        result = framewright("profgen", "-binary", self.binary, "-ps", self.capture, "-o",
                             self.capture, status=1)
        self.assertIn("one of the inputs", result.stderr)
        result = framewright("profgen", "-binary", self.binary, "-ps", self.capture, "-o",
                             "/dev/full", status=1)
        self.assertIn("No space left", result.stderr)

    def test_names_from_a_capture_stay_text(self):
        hostile = self.events.replace(str(self.binary), "/a\x1b[2Jb") + "".join(self.samples)
        self.assertIn("/a\\x1b[2Jb",
                      self.attempt(self.binary, self.save("hostile", hostile), status=1).stderr)

    def on_terminal(self, stream, capture, *flags, binary=None):
        ours, terminal = pty.openpty()
        self.addCleanup(os.close, ours)
        command = [PROGRAM, "profgen", "--binary", binary or self.binary, "--ps", capture, *flags]
        shown = b""
        with subprocess.Popen(command, **{stream: terminal}) as process:
            os.close(terminal)
            with suppress(OSError):  # a terminal's end is EIO
                while True:
                    shown += os.read(ours, 1 << 16)
        self.assertEqual(process.returncode, 0)
        return shown.decode()

    def test_a_profile_on_a_terminal_keeps_its_lines_and_stays_text(self):
        (self.folder / "escaping").mkdir()
        binary = self.save(f"escaping/{self.binary.name}",
                           self.binary.read_bytes().replace(b"count_visit", b"count\x1bvisit"))
        plain = self.ours(binary, self.capture)
        self.assertIn("count\x1bvisit:", plain)
        shown = self.on_terminal("stdout", self.capture, "--format=text", "-o", "-", binary=binary)
        self.assert_same_text(shown, plain.replace("\x1b", "\\x1b").replace("\n", "\r\n"))

    def test_a_terminal_gets_a_progress_bar(self):
        self.assertRegex(self.on_terminal("stderr", self.capture, "-o", "/dev/null"),
                         r"\[#+ *\] \d+% \d+ MB\r\x1b\[Kframewright: \d+ of")
        self.assertNotIn(
            "\r",
            self.attempt(self.binary, self.capture, text=False, errors=None).stderr.decode())


if __name__ == "__main__":
    unittest.main()
