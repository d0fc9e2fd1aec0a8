"""Fails each allocation of a command in turn. It must give the same result, or say why not.

Where there are thousands, `step` passes over some, unless FAIL_ALL is set.
"""

import itertools
import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from fixture import FixtureCase
from harness import SOURCE, framewright, wait_until_asleep
from subjects import compile_subject, record

STORED = SOURCE / "tests/interface/stored/1"
MARK = "[an allocation failed]\n"


class Memory(FixtureCase):
    maxDiff = None

    def fail_each(self, *arguments, output=None, part=lambda result: result.stdout, status=0, step=1):
        def attempt(number):
            if output:
                output.unlink(missing_ok=True)
            settings = {"LD_PRELOAD": library, "FAIL_AT": str(number)}
            result = framewright(*arguments, status=None, env=os.environ | settings)
            return result, output.read_bytes() if output and output.exists() else part(result)

        library = self.build("failing.so", "-shared", "-fPIC",
                             Path(__file__).with_name("failing_allocator.c"))
        healthy, expected = attempt(0)
        self.assertEqual(healthy.returncode, status, healthy.stderr)
        wrong = []
        for number in itertools.count(1, 1 if os.environ.get("FAIL_ALL") else step):
            result, outcome = attempt(number)
            if MARK not in result.stderr:
                break
            is_same = result.returncode == status and outcome == expected
            if not is_same and not (result.returncode in (status, 1) and "memory" in result.stderr):
                wrong.append((number, result.returncode, result.stderr[-200:]))
        self.assertGreater(number, 5)
        self.assertEqual(wrong[:20], [])

    def test_check(self):
        self.fail_each("check", self.program)

    def test_symbolize(self):
        self.fail_each("symbolize", "-e", self.program, "--output-style=JSON",
                       *range(0x1130, 0x1170, 16))

    def test_profgen(self):
        program = compile_subject("subject.c", "probes", self.folder / "subject")
        capture = record([program, 20], self.folder / "capture", stacks=1, period=900)
        output = self.folder / "out.prof"
        self.fail_each("profgen", "--binary", program, "--perfscript", capture, "--threads=1",
                       "-o", output, output=output)

    def test_a_crash_report(self):
        lines = {}
        for line in (STORED / "crash.jsonl").read_text().splitlines():
            lines.setdefault(json.loads(line)["type"], line)
        short = self.folder / "short.jsonl"  # the first line of each type, and no module to open
        short.write_text("\n".join(line for kind, line in lines.items() if kind != "module"))
        for options in [], ["--json"]:
            self.fail_each("report", *options, short)

    def test_stack(self):
        with subprocess.Popen([self.build("waits", "-static", "-Wl,-S", self.waits())], stdout=subprocess.PIPE) as process:
            process.stdout.read()
            wait_until_asleep(process.pid)
            try:
                self.fail_each("stack", process.pid, part=lambda result: re.findall("#.*", result.stdout))
            finally:
                process.kill()

    def waits(self):
        (self.folder / "waits.c").write_text("#include <unistd.h>\nint main(void) { close(1); for (;;) pause(); }")
        return self.folder / "waits.c"

    def test_record(self):
        output = self.folder / "true.folded"
        self.fail_each("record", "-F1", "-o", output, "--", "true", output=output)

    def test_replay(self):
        self.fail_each("replay", "--jit", "budget=999999", STORED / "compile.fwdump")

    def test_the_report_in_a_dump(self):
        self.fail_each("replay", "--report", STORED / "compile.fwdump", step=41)

    def module(self):
        (self.folder / "abs.c").write_text("int abs(int n) { return n < 0 ? -n : n; }")
        return self.build("abs.wasm", "--target=wasm32", "-O1", "-nostdlib", "-Wl,--no-entry,--export=abs",
                            self.folder / "abs.c", compiler="clang-19")

    def test_run(self):
        self.fail_each("run", "--tier=jit", "--dir=.", "--env=A=b", "--invoke=abs", self.module(), -5)

    def test_bisect(self):
        self.fail_each("bisect", "--tier=jit", "--invoke=abs", self.module(), -5)

    def test_catch(self):
        (self.folder / "traps.c").write_text("int getpid(void); void _start(void) { getpid(); __builtin_trap(); }")
        program = self.build("traps", self.folder / "traps.c", "-nostartfiles")
        self.fail_each("catch", "-o", self.folder, "--", program, status=132, step=13,
                       part=lambda result: re.findall(r"#\d+ .*(_start)", result.stderr))

    def test_report(self):
        for ending in "html", "json", "pb.gz", "folded":
            with self.subTest(ending):
                output = self.folder / f"out.{ending}"
                self.fail_each("report", self.raw, "-o", output, output=output)


if __name__ == "__main__":
    unittest.main()
