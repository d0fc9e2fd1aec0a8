"""Compile dumps, replay and bisection. The planted program has faults: see CMakeLists.txt."""

import os
import re
import unittest

from harness import BUILD, PROGRAM, framewright, run
from modules import ModuleCase

PLANTED = BUILD / "tests/wasm/planted_program"
RECURSIVE = "sync,threshold=50,inline=put+rehash,only=put"


def planted(fault, *arguments, program=PLANTED, **options):
    return run(program, *arguments, env=os.environ | {"PLANTED": fault}, **options)


class Replay(ModuleCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.module = cls.compile_guest("table")
        cls.right = run(cls.compile_guest("table", ending=".native")).stdout

    def failure(self, fault, options):
        """The program must finish, with one warning. Returns that, and the dump."""
        folder = self.new_folder()
        result = planted(fault, "run", "--jit", options, self.module, cwd=folder)
        self.assertEqual(result.stdout, self.right)
        [warning], [dump] = result.stderr.splitlines(), folder.glob("*.fwdump")
        self.assertEqual(dump.stat().st_mode & 0o77, 0)
        return warning, dump

    def test_fuzzing_finds_a_comparison_that_skips_the_base(self):
        result = planted("base", 1, 100, program=PLANTED.with_name("planted_fuzzer"), status=1)
        self.assertIn("has another", result.stdout)

    def test_bisect_names_it(self):
        options = ["--jit", "only=difference", "--", self.module]
        self.assertNotEqual(planted("base", "run", "--tier", "jit", *options).stdout, self.right)
        result = planted("base", "bisect", *options, status=1)
        self.assertRegex(result.stdout, r"compiling difference > gvn: v\d+, LOAD, is the same as v\d+, LOAD")
        step = int(re.search(r"Step (\d+)", result.stdout)[1])
        self.assertIn(f"--tier auto --jit only=difference,stop-after={step - 1} ", result.stdout)
        outputs = [planted("base", "run", "--jit", f"stop-after={limit}", *options).stdout for limit in (step - 1, step)]
        self.assertEqual([output == self.right for output in outputs], [True, False])
        self.assertRegex(planted("base", "bisect", self.module, status=1).stdout, r"compiling \w+ > (gvn|pre|dse): ")

    def test_bisect_finds_nothing_in_a_right_run_and_knows_an_unsteady_one(self):
        self.assertRegex(framewright("bisect", self.module).stdout, r"With all \d\d+ steps it does what")
        random = self.assemble("""(import "wasi_snapshot_preview1" "random_get" (func (param i32 i32) (result i32)))
          (memory 1) (func (export "f") (result i64) (drop (call 0 (i32.const 0) (i32.const 8))) (i64.load (i32.const 0)))""")
        self.assertIn("does not do the same each time", framewright("bisect", "--invoke", "f", random, status=1).stderr)

    def test_bisect_says_what_stops_it_or_the_compiler(self):
        for arguments, cause in [(["--dir", "/absent"], "/absent: No such"), (["--invoke", "f"], "exports no function f")]:
            self.assertIn(cause, framewright("bisect", *arguments, self.module, status=1).stderr)
        self.assertIn("Nothing is compiled", framewright("bisect", "--jit", "threshold=999999999", self.module).stdout)
        folder = self.new_folder()
        [warning] = planted("crash", "bisect", "--jit", RECURSIVE, self.module, cwd=folder).stderr.splitlines()
        [dump] = folder.glob("*.fwdump")
        self.assertRegex(warning, f"put > pre: SIGSEGV.*{dump.name}")

    def test_a_crash_in_a_pass_is_survived_dumped_traced_repeated_and_reduced(self):
        warning, dump = self.failure("crash", RECURSIVE)
        failure = "compiling put > pre: SIGSEGV"
        self.assertIn(failure, warning)
        log = dump.with_name(f"{dump.name}.log").read_text()
        self.assertRegex(log, r"; site 2: caller 1(.*\n)*; after build\n(.*\n)*; after gvn\n(.*\n)*; pre: v\d+")
        moved = dump.rename(self.new_folder() / "moved")
        for text in log, planted("crash", "replay", moved, status=1).stdout:
            for part in f"It fails: {failure}", "failure is the same", "inlining is the same":
                self.assertIn(part, text)
        report = planted("crash", "replay", "--report", moved).stdout
        self.assertRegex(report, r"compiling put > pre(.*\n)*.*opt_pre at")
        self.assertIn("It compiles", planted("crash", "replay", "--jit", "disable=pre", moved).stdout)

        reduced = planted("crash", "replay", "--reduce", moved, status=1).stdout.split("Reduced")[1]
        self.assertRegex(reduced, r"needs the passes build pre, and 3 inline sites")
        again = planted("crash", "replay", "--jit", re.search("--jit (.*)", reduced)[1], moved, status=1).stdout
        self.assertEqual((again.count("; site"), failure in again), (3, True))

        other = framewright("replay", moved).stdout
        self.assertRegex(other, r"This build differs(.*\n)*It compiles.*\nThe dump's failure did not recur")

    def test_a_crash_on_the_background_thread_is_survived(self):
        longer = self.compile_guest("table", "-DENTRIES=60000", ending=".longer.wasm")  # it outlasts the compilation
        result = planted("always", "run", "--jit", "threshold=5", longer, cwd=self.new_folder())
        self.assertEqual(result.stdout, self.wasm(longer).stdout)
        self.assertIn("SIGSEGV", result.stderr)

    def test_the_verifier_and_the_budget_end_a_compilation_too(self):
        for fault, options, cause in [("type", "verify", "> pre: verifier: "), ("", "budget=900", "past its budget")]:
            warning, dump = self.failure(fault, f"{RECURSIVE},{options}")
            self.assertIn(cause, warning)
            self.assertIn("failure is the same", planted(fault, "replay", dump, status=1).stdout)

    def test_a_fault_outside_the_compilation_stays_fatal(self):
        report = self.crash(PLANTED, "run", "--jit", RECURSIVE, self.module, status=-11,
                            env=os.environ | {"PLANTED": "publishing", "ASAN_OPTIONS": "handle_segv=0"})
        self.assertEqual(report["threads"][0]["phases"], [{"what": "publishing", "subject": "put"}])

    def test_a_dump_that_cannot_be_written_costs_only_the_dump(self):
        result = self.wasm("--jit", "sync,budget=9,dump-dir=absent", self.module)
        self.assertEqual(result.stdout, self.right)
        self.assertIn("there is no dump: cannot write a compile dump in absent", result.stderr)

    def test_healthy_dumps_give_the_same_code(self):
        folder = self.new_folder()
        for options in "sync", "threshold=5,eager", "stop-after=40", "sync,deopt-every=9":
            self.wasm("--jit", f"{options},dump=put+rehash+main+dlmalloc", self.module, cwd=folder)
        dumps = list(folder.glob("*.fwdump"))
        self.assertGreater(len(dumps), 5)
        for dump in dumps:
            self.assertTrue(framewright("replay", dump).stdout.endswith(
                "The inlining is the same as the dump's.\nThe code is the same as the dump's.\n"))
        self.assertIn("The code is not", framewright("replay", "--jit", "deopt-every=1,disable=all", dumps[0], status=1).stdout)

        whole = dumps[0].read_bytes()
        for contents, cause in [(whole[:-9], "cut short"), (b"", "not a compile dump"),
                                (whole[:8] + b"\x09" + whole[9:], "version 9"),
                                (whole.replace(b"framewright-wasm", b"another-compiler"), "'another-compiler'")]:
            dumps[0].write_bytes(contents)
            self.assertRegex(run(PROGRAM, "replay", dumps[0], status=1).stderr, f"{dumps[0].name}: .*{cause}")


if __name__ == "__main__":
    unittest.main()
