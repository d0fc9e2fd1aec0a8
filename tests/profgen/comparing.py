"""Runs profgen beside llvm-profgen."""

import difflib
import re
from functools import cache
from itertools import islice

from harness import Case, framewright, run, tool
from subjects import KINDS, compile_subject, record

STEPS_OFF = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0",
             "--infer-missing-frames=0", "--compress-recursion=0"]
AS_LLVM = ["--cut-at-unknown-callers=0"]
MODES = [(kind, stacks) for kind in KINDS for stacks in (False, True)]
ROUNDS = {"subject.c": 500, "subject.cc": 80}


def totals(profile):
    """The total and the head count of each function or context in a text profile."""
    return {name: (int(total), int(head))
            for name, total, head in re.findall(r"^(\S.*):(\d+):(\d+)$", profile, re.MULTILINE)}


def split_capture(capture):
    """The text of its events, and that of each sample."""
    text = capture.read_text()
    events = "".join(re.findall(r"^PERF_RECORD.*\n", text, re.MULTILINE))
    rest = re.sub(r"^PERF_RECORD.*\n", "", text, flags=re.MULTILINE)
    return events, re.findall(r"(?m)^(?:\n?\t.*\n)* .*\n(?:\n(?!\t))?", rest)


def moved(text, distance, pid):
    """The capture of a process in which everything lies that much higher."""
    def move(match):
        return f"{int(match[0], 16) + distance:x}".rjust(len(match[0]))

    return re.sub(r"(?:(?<=0x)|(?<= ))[0-9a-f]{10}\b", move, text).replace("4242/", f"{pid}/")


class ProfgenCase(Case):
    maxDiff = 2000

    @classmethod
    @cache
    def program(cls, source="subject.c", kind="lines"):
        return compile_subject(source, kind, cls.folder / f"{source.replace('.', '-')}-{kind}")

    @classmethod
    @cache
    def recorded(cls, kind="lines", stacks=True, source="subject.c"):
        """A program and a capture of it."""
        program = cls.program(source, kind)
        capture = cls.folder / f"{program.name}-{int(stacks)}.txt"
        return program, record([program, ROUNDS[source]], capture, stacks=stacks, period=700)

    def save(self, name, text):
        path = self.folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def arguments(self, binary, capture, flags):
        return ["--binary", binary, *(["--perfscript", capture] if capture else []), *flags]

    def attempt(self, binary, capture, *flags, **options):
        """Our whole result, with the profile as text on its standard output."""
        return framewright("profgen", *self.arguments(binary, capture, flags), "--format=text",
                           "-o", "-", **options)

    def ours(self, binary, capture, *flags, **options):
        return self.attempt(binary, capture, *flags, **options).stdout

    def llvm(self, binary, capture, *flags, **options):
        return run(tool("llvm-profgen-19"), *self.arguments(binary, capture, flags),
                   "--format=text", "-o", "-", **options)

    def assert_same_text(self, ours, expected):
        self.assertTrue(expected, "the expected text is empty")
        if ours != expected:
            lines = difflib.unified_diff(expected.splitlines(), ours.splitlines(), lineterm="")
            self.fail("\n".join(islice(lines, 40)))

    def assert_as_llvm(self, binary, capture, *flags):
        ours = self.ours(binary, capture, *flags, *AS_LLVM)
        self.assert_same_text(ours, self.llvm(binary, capture, *flags).stdout)
        return ours

    def assert_binary_as_llvm(self, binary, capture, *flags):
        def shown(program, name):
            path = self.folder / name
            program(*self.arguments(binary, capture, flags), "-o", path)
            views = [["--all-functions"], ["--detailed-summary"]]
            views += [["--show-prof-sym-list"]] if "--populate-profile-symbol-list" in flags else []
            views += [] if "--format=binary" in flags else [["--show-sec-info-only"]]
            profdata = tool("llvm-profdata-19")
            texts = [run(profdata, "show", "--sample", *view, path).stdout for view in views]
            if "--use-md5" not in flags:  # only this view has attributes
                texts.append(run(profdata, "merge", "--sample", "--text", path, "-o", "-").stdout)
            return "".join(texts)

        self.assert_same_text(shown(lambda *words: framewright("profgen", *words), "ours.prof"),
                              shown(lambda *words: run("llvm-profgen-19", *words), "llvm.prof"))
