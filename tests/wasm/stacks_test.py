"""Every tool shows the guest's functions, with their lines, between the host's."""

import os
import re
import signal
import subprocess
import unittest
from pathlib import Path
from resource import RLIM_INFINITY

from debuggers import backtrace, gdb, perf_stacks
from harness import PROGRAM, SANITIZE, framewright, run, tool, wait_until_asleep
from modules import GUESTS, TIERS, TRAPPED, ModuleCase
from reports import core_limit, line_of, names, read_report, read_stacks

NESTED = GUESTS / "nested.c"
MIXED = ["--tier", "jit", "--jit", "only=inner+outer,disable=inline"]
CALLERS = [("middle", "middle"), ("outer", "outer"), ("main", "main")]
from_outside = unittest.skipIf(SANITIZE, "the tools are tested on the plain build")


def places(*marks):
    return [(name, line_of(NESTED, mark)) for name, mark in marks]


class Stacks(ModuleCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.module = cls.compile_guest("nested")

    def trap(self, *arguments):
        text = self.wasm(*arguments, status=TRAPPED).stderr
        return text, [(name, int(line)) for name, line in re.findall(r"#\d+ +(\S+) at \S+nested.c:(\d+)", text)]

    def test_a_trap_has_the_same_lines_in_every_tier(self):
        for what, cause, innermost in [
            ("divide", "integer divide by zero", [("share", "share"), ("inner", "inner divides")]),
            ("load", "out of bounds memory access", [("inner", "inner loads")]),
        ]:
            for options in *TIERS.values(), MIXED, ["--tier", "jit", "--jit", "inline=inner+outer"]:
                with self.subTest(what=what, options=options):
                    text, frames = self.trap(*options, self.module, what)
                    self.assertIn(f"trap: {cause}", text)
                    self.assertEqual(frames, places(*innermost, *CALLERS))

    def test_a_trap_marks_tiers_and_inlining(self):
        marks = re.findall(r"nested.c\S+ (.*)", self.trap(*MIXED, self.module, "divide")[0])
        self.assertEqual(marks, ["(compiled) [inlined]", "(compiled)", "(interpreted)", "(compiled)",
                                 "(interpreted)"])

    def test_without_dwarf_a_frame_has_its_offset(self):
        module = self.assemble("(func $start (call 1)) (func nop unreachable) (start 0)")
        listing = run(tool("wasm-objdump"), "-d", module).stdout
        trap, call = (int(re.search(rf"(\w+): .*\| {name}", listing)[1], 16) for name in ("unreachable", "call"))
        for options in TIERS.values():
            self.assertRegex(self.trap(*options, module)[0],
                             rf"wasm-function\[1\] at {module}:{trap:#x} .*\n.* start at {module}:{call:#x}")

    def test_lines_are_those_of_llvm_symbolizer(self):
        size = int(re.search(r"CODE +(\w+)", run(tool("llvm-objdump-19"), "-h", self.module).stdout)[1], 16)
        queries = "".join(f"{address:#x}\n" for address in range(1, size, 3))
        ours, theirs = (re.findall(r"^\S*:[1-9]\d*:\d+$", run(*program, f"--obj={self.module}", input=queries).stdout, re.M)
                        for program in ([PROGRAM, "symbolize"], [tool("llvm-symbolizer-19")]))
        self.assertGreater(len(theirs), 1000)
        self.assertEqual(ours, theirs)

    @from_outside
    def test_a_profile_has_one_stack_with_the_tiers_marked(self):
        profile = self.record(PROGRAM, "run", *MIXED, self.module, "spin", "spin")
        whole = (r";main;.*;fw_wasm_call;.*;interpret;.*;main_\[0\];.*tier_enter;outer_\[j\];"
                 r"tier_leave;.*;interpret;.*middle_\[0\];.*tier_enter;inner_\[j\]$")
        found = sum(count for stack, count in profile.marked.items() if re.search(whole, stack))
        self.assertGreater(found, 0.6 * profile.time_in(), profile.marked)
        self.assertEqual(profile.complete, 100)

    def expect_waiting(self, report):
        frames = report["threads"][0]["frames"]
        own = [each for each in frames if (each["file"] or "").endswith("nested.c")]
        self.assertEqual([(each["function"], each["line"]) for each in own],
                         places(("inner", "inner waits"), *CALLERS))
        self.assertEqual([each["kind"] for each in own], ["generated", "interpreted"] * 2)
        self.assertRegex(names(report["threads"][0]), " wasm_call_host .* getchar .* inner .* fw_wasm_call .* main ")

    def start_waiting(self, *before, **settings):
        process = self.start(*before, PROGRAM, "run", *MIXED, self.module, "wait", **settings)
        pid = process.pid
        if before:
            [pid] = [child for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                     if "\0run\0" in (line := Path(f"/proc/{child}/cmdline").read_text()) and "catch\0" not in line]
        wait_until_asleep(pid)
        return process, pid

    @from_outside
    def test_stack_and_a_core_file_show_it(self):
        folder = self.new_folder()
        process, pid = self.start_waiting(cwd=folder, preexec_fn=core_limit(RLIM_INFINITY))
        self.expect_waiting(read_stacks(pid))
        process.send_signal(signal.SIGQUIT)
        process.wait()
        self.expect_waiting(read_stacks("--core", *folder.glob("core*")))

    @from_outside
    def test_catch_shows_it(self):
        folder = self.new_folder()
        process, pid = self.start_waiting(PROGRAM, "catch", "--", cwd=folder, stderr=subprocess.PIPE,
                                          preexec_fn=core_limit(0))
        os.kill(int(pid), signal.SIGABRT)
        self.assertRegex(process.stderr.read(), r"inner at \S+nested.c:\d+.* \(generated\)")
        self.expect_waiting(read_report(*folder.glob("*.jsonl")))

    @from_outside
    def test_a_crash_dumps_the_compilations_on_its_stack(self):
        folder = self.new_folder()
        process, _ = self.start_waiting(cwd=folder, stderr=subprocess.DEVNULL, preexec_fn=core_limit(0))
        process.send_signal(signal.SIGSEGV)
        self.assertEqual(process.wait(), -signal.SIGSEGV)
        replays = [framewright("replay", dump).stdout for dump in folder.glob("*.fwdump")]
        self.assertEqual(sorted(re.search("Function: (.*)", text)[1] for text in replays), ["inner", "outer"])
        for text in replays:
            self.assertIn("The code is the same", text)

    @from_outside
    def test_gdb_breaks_at_a_line_and_shows_inlined_frames(self):
        output = gdb([f"break nested.c:{line_of(NESTED, 'share')}", "run", "bt"], PROGRAM, "run", "--tier",
                     "jit", "--jit", "all,inline=inner", self.module, "divide")
        frames = backtrace(output)
        own = [frame for frame in frames if "nested.c" in frame]
        self.assertEqual(own, [f"{name} nested.c:{line}" for name, line in
                               places(("share", "share"), ("inner", "inner divides"), *CALLERS)])
        self.assertRegex(" ".join(frames), "nested.c.* fw_wasm_call .* main main.c")

    @from_outside
    def test_perf_unwinds_compiled_frames(self):
        stacks, _ = perf_stacks(self.new_folder(), PROGRAM, "run", "--tier", "jit", self.module, "spin",
                                "spin", FRAMEWRIGHT_JIT="jitdump")
        whole = sum(count for stack, count in stacks.items() if re.search("^inner .*main .*fw_wasm_call .*_start$", stack))
        self.assertGreater(whole, 0.6 * sum(stacks.values()), stacks)


if __name__ == "__main__":
    unittest.main()
