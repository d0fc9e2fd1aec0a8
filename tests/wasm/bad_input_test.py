"""Bad modules and command lines, limits, and endless recursion."""

import time
import unittest

from modules import TIERS, TRAPPED, ModuleCase
from shapes import BLOCK, END, IF, SHAPES, each, get, leb, module, section

HEADER = b"\0asm\1\0\0\0"
FEATURES = {
    "SIMD": ["(func (param v128))", "(func (drop (i32x4.splat (i32.const 0))))"],
    "threads": ["(memory 1 1 shared)", "(memory 1) (func (drop (i32.atomic.load (i32.const 0))))"],
    "exception handling": ["(tag)", "(func try end)"],
    "tail calls": ["(func return_call 0)"],
    "memory64": ["(memory i64 1)"],
    "multiple memories": ["(memory 1) (memory 1)"],
    "extended constant expressions": ["(global i32 (i32.add (i32.const 1) (i32.const 2)))"],
    "garbage collection": ["(type (struct))"],
}


class BadInput(ModuleCase):
    def refusal(self, contents):
        path = self.folder / "bad.wasm"
        path.write_bytes(contents)
        start = time.monotonic()
        message = self.wasm(path, status=1).stderr
        self.assertLess(time.monotonic() - start, 10)
        self.assertTrue(message.startswith(f"framewright: {path}: "), message)
        return message

    def test_an_invalid_function_is_named_with_the_offset_and_the_cause(self):
        path = self.assemble("(func) (func $broken (result i32) (i32.add (i32.const 1) (f64.const 2)))", "--no-check")
        offset = path.read_bytes().index(b"\x6a\x0b")
        self.assertIn(f"function 1 (broken): offset {offset:#x}: type mismatch: i32.add needs i32, "
                      "and finds f64", self.refusal(path.read_bytes()))

    def test_other_files_are_told_apart(self):
        for contents, cause in [(b"", "not a WebAssembly module"), (b"\x7fELF", "not a WebAssembly module"),
                                (b"\xef\xbb\xbf\r\n(module)", "text format"),
                                (b"\0asm\x0d\0\1\0", "component model"),
                                (module(b"")[:-2], "unexpected end")]:
            self.assertIn(cause, self.refusal(contents))

    def test_a_proposal_is_refused_by_name(self):
        for feature, texts in FEATURES.items():
            for text in texts:
                contents = self.assemble(text, "--enable-all").read_bytes()
                self.assertIn(f"needs {feature},", self.refusal(contents))

    def test_limits_hold_and_are_stated(self):
        """tests/limits has them all, but cannot run under the sanitizers."""
        for within, beyond, cause in [
            (module(b"", 49_999), module(b"", 50_000), "locals: the limit is 50000"),
            (module(BLOCK * 100_000 + END * 100_000), module(BLOCK * 100_001), "nested blocks"),
            (module(get(0) * 50_000 + b"\x1a" * 50_000), module(get(0) * 50_001), "values on the stack"),
            (module(b"\1" * 7_654_000), module(b"\1" * 7_654_321), "bytes in a function"),
            (None, HEADER + section(1, b"\x60" + leb(1001) + b"\x7f" * 1001 + b"\0"), "parameters"),
            (None, HEADER + section(4, *[b"\x70\0" + leb(5_000_001)] * 2), "elements in tables"),
        ]:
            self.assertIn(f"too many {cause}", self.refusal(beyond))
            for tier in ("interp", "jit") if within else ():
                (self.folder / "large.wasm").write_bytes(within)
                result = self.wasm("--tier", tier, "--invoke", "f", "large.wasm", 5)
                self.assertEqual((result.stdout, result.stderr), ("5\n", ""))

    def test_tables_share_their_limit_as_they_grow(self):
        path = self.assemble("""(table 6000000 funcref) (table 0 funcref) (func (export "grow") (result i32 i32)
          (table.grow 1 (ref.null func) (i32.const 4000001)) (table.grow 1 (ref.null func) (i32.const 9)))""")
        self.assertEqual(self.wasm("--invoke", "grow", path).stdout, "-1\n0\n")

    def test_large_functions_compile_and_agree(self):
        for name, make in SHAPES.items():
            (self.folder / "large.wasm").write_bytes(make(3000))
            results = [self.wasm(*TIERS[tier], "--invoke", "f", "large.wasm", 9) for tier in ("interp", "jit")]
            self.assertEqual((results[1].stdout, results[1].stderr), (results[0].stdout, ""), name)

    def test_a_function_that_would_take_too_long_to_compile_is_interpreted(self):
        count = 8000  # of values, which are all live in as many blocks
        loads = each(count, lambda i: get(0) + b"\x28\2" + leb(i * 4) + b"\x21" + leb(i + 1))
        uses = each(count, lambda i: get(i + 1) + IF + b"\x3f\0\x1a" + END)
        (self.folder / "deep.wasm").write_bytes(module(loads + uses, count))
        result = self.wasm("--tier", "jit", "--invoke", "f", "deep.wasm", 5)
        self.assertEqual(result.stdout, "5\n")
        self.assertIn("past its budget", result.stderr)

    def test_endless_recursion_is_a_trap_in_every_tier(self):
        large = "".join(f"(i64.load offset={i} (i32.const 0))" for i in range(3000))
        path = self.assemble(f"""(memory 1) (table funcref (elem $ping))
          (func $ping (export "small") (br_if 0 (i32.load (i32.const 0))) (call $pong))
          (func $pong (call_indirect (i32.const 0)))
          (func $large (export "large") (result i64) {large} (call $large) {"(i64.add)" * 3000})""")
        for options in *TIERS.values(), [], ["--tier", "jit", "--jit", "only=pong+large"]:
            for name in "small", "large":
                message = self.wasm(*options, "--invoke", name, path, status=TRAPPED).stderr
                self.assertIn("trap: call stack exhausted", message)
                self.assertIn("the stack goes on", message)

    def test_values_go_in_and_out(self):
        path = self.assemble("""(func (export "same") (param i32 i64 f32 f64) (result i32 i64 f32 f64)
                                  (local.get 0) (local.get 1) (local.get 2) (local.get 3))""")
        result = self.wasm("--invoke", "same", path, "0xffffffff", "-010", "1.5", "1e300")
        self.assertEqual(result.stdout.split(), ["-1", "-10", "1.5", "1.0000000000000001e+300"])
        for arguments, cause in [([1], "takes 4 arguments, not 1"), ([2**32, 0, 0, 0], "of 32 bits"),
                                 ([0, 0, "x", 0], "must be a number")]:
            self.assertIn(cause, self.wasm("--invoke", "same", path, *arguments, status=2).stderr)
        self.assertIn("no function _start; --invoke can call same", self.wasm(path, status=1).stderr)

    def test_bad_options_say_what_is_known(self):
        path = self.assemble('(import "env" "gone" (func))')
        for options, status, cause in [
            ([], 1, "env.gone: unknown import"), (["--tier", "fast"], 2, "auto, interp or jit"),
            (["--jit", "quick"], 2, "the options are disable=PASS, trace=PASS"),
            (["--jit", "disable=emit"], 2, "takes inline, speculate, fold, gvn, pre, dse, dce, or all"),
            (["--jit", "deopt-every=0"], 2, "a number from 1"), (["--dir", "absent"], 1, "absent: No such"),
            (["--jit", " Disable = PRE + gvn ,, only=typo\r\n"], 1, "no function of only=typo"),
            (["--env", "=x"], 2, "KEY=VALUE"),
        ]:
            self.assertIn(cause, self.wasm(*options, path, status=status).stderr)

    def test_names_stay_text(self):
        path = self.assemble(r'(func (export "a\1b[2J\0a") unreachable) (start 0)')
        self.assertIn(r"#0  a\x1b[2J\x0a at", self.wasm(path, status=TRAPPED).stderr)


if __name__ == "__main__":
    unittest.main()
