"""Runs programs that crash or wait, and reads the reports on them."""

import json
import re
import resource
import subprocess
import tempfile
from pathlib import Path

from harness import WITH_SUPPORT, Case, framewright, run, tool

WITH_SCENARIOS = ["-O2", "-g", "-fno-optimize-sibling-calls", "-U_FORTIFY_SOURCE", WITH_SUPPORT,
                  "-pthread"]
MIXED_STACK = "inlined compiled helper script interpret"


def names(thread):
    """The functions, innermost first, with a blank before and after each."""
    return " " + "".join(f"{frame['function'] or '??'} " for frame in thread["frames"])


def thread_named(report, name):
    [thread] = [each for each in report["threads"] if each["name"] == name]
    return thread


def line_of(source, mark):
    lines = Path(source).read_text().splitlines()
    [number] = [i + 1 for i, line in enumerate(lines) if line.endswith(f"/* {mark} */")]
    return number


def read_report(*arguments, **options):
    return json.loads(framewright("report", "--json", *arguments, **options).stdout)


def read_stacks(*arguments, **options):
    return json.loads(framewright("stack", "--json", *arguments, **options).stdout)


def core_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_CORE, (size, size))


def gdb_stacks(*arguments):
    """By thread, the pc, function and line of each frame, without those of tail calls."""
    script = Path(__file__).with_name("gdb_stacks.py")
    result = run(tool("gdb-multiarch"), "-nx", "-batch", *arguments, "-x", script)
    found = json.loads(re.search(r"^STACKS (.*)", result.stdout, re.M)[1])
    return {int(tid): [tuple(frame) for frame in frames] for tid, frames in found.items()}


class ReportCase(Case):
    maxDiff = None

    def expect_same_as_gdb(self, report, *arguments, own="waiter"):
        """All pcs, and the names and lines in the program itself."""
        theirs = gdb_stacks(*arguments)
        self.assertEqual({each["tid"] for each in report["threads"]}, set(theirs))
        for thread in report["threads"]:
            frames, expected = thread["frames"], theirs[thread["tid"]]
            self.assertTrue(thread["complete"], thread)
            if report["arch"] == "arm" and "signal frame" in [each["found_by"] for each in frames]:
                continue  # gdb is lost at qemu's way back from a handler
            if report["arch"] == "arm" and len(frames) == len(expected) + 1:
                self.assertIn("libc.so", frames.pop()["module"])  # gdb stops before `clone`
            self.assertEqual([int(each["pc"], 16) for each in frames],
                             [each[0] for each in expected])
            for frame, (_, function, line) in zip(frames, expected):
                if own in (frame["module"] or "") and frame["line"]:
                    self.assertEqual((frame["function"], frame["line"]), (function, line))

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def crash(self, *command, status, reports=1, options=(), **settings):
        """Runs it in a new folder. Returns its first report, with the run and the raw file."""
        folder = self.new_folder()
        settings.setdefault("preexec_fn", core_limit(0))
        result = run(*command, status=status, cwd=folder, timeout=60, **settings)
        files = sorted(folder.glob("*.jsonl"), key=lambda path: len(path.name))
        self.assertEqual(len(files), reports, result.stderr)
        report = read_report(files[0], *options) if files else {}
        return report | {"run": result, "raw": files[0] if files else None}

    def start(self, *command, **settings):
        """Returns once the program has printed a line."""
        process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True, **settings)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.assertTrue(process.stdout.readline())
        return process
