"""`record` on the runtimes of other languages."""

import os
import sys
import unittest
from pathlib import Path

from harness import SOURCE, run, tool
from profiles import WITH_SPIN, ProfileCase

HERE = Path(__file__).parent / "languages"


class Languages(ProfileCase):
    def expect_share(self, profile, pattern, share):
        self.assertGreater(profile.time_in(pattern), share * profile.time_in(), profile.summary)

    def test_the_c_compiler(self):
        flags = ["-O2", "-c", "-D_GNU_SOURCE", f"-I{SOURCE}/include", f"-I{SOURCE}/src"]
        profile = self.record("gcc", *flags, SOURCE / "src/unwind/trace.c", "-o", os.devnull)
        self.expect_share(profile, "^cc1;_start;.*;main;", 0.8)
        self.assertGreater(profile.complete, 99)

    def test_cxx(self):
        profile = self.record(self.build("busy", *WITH_SPIN, HERE / "busy.cc", compiler="g++"),
                              options=["-F", 4000])
        self.expect_share(profile, r";main;void busy::fail<int>\(int\);__cxa_throw", 0.5)
        self.assertGreater(profile.complete, 97)

    def test_python(self):
        profile = self.record(sys.executable, HERE / "busy.py")
        self.assertEqual(profile.stdout, "0\n")
        self.expect_time(profile, "_PyEval_EvalFrameDefault;.*deflate", 400)
        self.assertGreater(profile.complete, 99)

    def test_rust(self):
        run(tool("rustc"), "-O", "-g", HERE / "busy.rs", "-o", self.folder / "busy")
        profile = self.record(self.folder / "busy")
        self.assertEqual(profile.stdout, "done\n")
        self.expect_share(profile, "^counter;.*;busy::count(;|$)", 0.8)
        self.assertGreater(profile.complete, 99)

    def test_java(self):
        run(tool("javac"), "-d", self.folder, HERE / "Busy.java")
        options = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                   "-XX:+DumpPerfMapAtExit", "-cp", self.folder]
        profile = self.record(tool("java"), *options, "Busy")
        pid, total = profile.stdout.split()
        os.remove(f"/tmp/perf-{pid}.map")
        self.assertEqual(total, run("java", "-cp", self.folder, "Busy").stdout.split()[1])
        self.assertGreater(profile.time_in("^C[12] Compiler"), 0)
        self.expect_share(profile, r"JavaMain;.*;Interpreter;.*Busy\.count", 0.2)
        self.assertGreater(profile.complete, 90)

    def test_node_names_its_frames_through_the_perf_map(self):
        profile = self.record(tool("node"), "--perf-basic-prof", HERE / "busy.js", cwd=self.folder)
        os.remove(f"/tmp/perf-{profile.stdout.strip()}.map")
        self.expect_share(profile, r"_start;.*node::Start.*fibonacci .*busy\.js:2", 0.6)
        self.assertGreater(profile.complete, 85)

    def test_nodes_interpreter_has_no_tables_and_is_sampled_at_nearly_the_full_rate(self):
        profile = self.record(tool("node"), "--jitless", HERE / "busy.js")
        # Debian's node has no symbols for its builtins.
        self.expect_share(profile, r"_start;.*(;Builtins_InterpreterEntryTrampoline|;libnode\.so[^;]*)\1{9}", 0.5)
        if "perf task clock" in profile.summary:
            self.assertGreater(profile.figure(r"at (\d+) Hz"), 500)


if __name__ == "__main__":
    unittest.main()
