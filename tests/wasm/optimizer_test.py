"""Inlining, speculation, and entering loops."""

import re
import unittest

from harness import run
from modules import TRAPPED, ModuleCase

DISPATCH = """(table funcref (elem $one $two $three)) (type $t (func (param i32) (result i32)))
  (func $one (type $t) (i32.add (local.get 0) (i32.const 1)))
  (func $two (type $t) (i32.add (local.get 0) (i32.const 2)))
  (func $three (type $t) (i32.add (local.get 0) (i32.const 3)))
  (func $dispatch (param $sum i32) (param $which i32) (result i32)
    (call_indirect (type $t) (local.get $sum) (local.get $which)))
  (func $step (param i32 i32) (result i32) (i32.add (i32.const 10) (call $dispatch (local.get 0) (local.get 1))))
  (func $count (export "count") (param $n i32) (param $phase i32) (result i32) (local $i i32) (local $sum i32)
    (loop $again
      (local.set $sum (call $step (local.get $sum)
                        (i32.rem_u (i32.div_u (local.get $i) (local.get $phase)) (i32.const 3))))
      (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (local.get $sum))"""


def figure(text, pattern):
    return int(re.search(pattern, text)[1])


def frames(text):
    return re.findall(r"#\d+ +(\S+ at \S+)", text)


class Optimizer(ModuleCase):
    def count(self, options, n, phase):
        result = self.wasm("--jit", f"sync,stats,verify,{options}", "--invoke", "count", self.assemble(DISPATCH), n, phase)
        self.assertEqual(int(result.stdout), sum(11 + i // phase % 3 for i in range(n)))
        return result.stderr

    def test_a_running_loop_enters_code_with_its_usual_target_inlined(self):
        log = self.count("trace=inline+speculate,only=count", 100_000, 100_000)
        self.assertRegex(log, r"compiling count from the loop at \d+\n(.*\n)*; site 1: caller 0, offset \d+, callee step\n"
                              r"; site 2: caller 1, offset \d+, callee dispatch\n; site 3: caller 2, offset \d+, callee one\n")
        self.assertIn("has no other target", log)
        self.assertIn("0 functions, 1 loops", log)
        self.assertIn("0 for other targets", log)

    def test_a_guard_that_keeps_failing_is_dropped(self):
        for only in "count", "step":
            exits = figure(self.count(f"only={only}", 300_000, 5000), r"(\d+) for other targets")
            self.assertTrue(1 <= exits <= 16, exits)

    def test_exits_and_entries_take_constant_stack(self):
        self.assertGreater(figure(self.count("only=count,threshold=0,deopt-every=1", 400_000, 7), r"(\d+) forced"), 200_000)

    def test_options_steer_it(self):
        for options, pattern in [("disable=inline", " 0 inline"), ("disable=speculate", " 2 inline, 0 speculate"),
                                 ("no-inline=dispatch", " 1 inline"), ("stop-after=2", " 1 inline, 0 speculate, 0 fold"),
                                 ("no-osr", "1 functions, 0 loops")]:
            self.assertIn(pattern, self.count(f"only=count,{options}", 9000, 9000))

    def test_put_and_rehash_inline_each_other(self):
        module, native = self.compile_guest("table"), self.compile_guest("table", ending=".native")
        expected = run(native).stdout
        stack = frames(self.wasm("--tier", "interp", module, 5, status=TRAPPED).stderr)
        self.assertEqual([frame.split()[0] for frame in stack[:6]], ["rehash", "put"] * 3)
        for more in ["--tier", "jit"], ["--jit", "sync,threshold=50"], ["--jit", "sync,threshold=50,deopt-every=7"]:
            options = ["--jit", "verify,inline=put+rehash,no-inline=calloc+free", *more]
            result = self.wasm(*options, "--jit", "trace=inline", module)
            self.assertEqual(result.stdout, expected)
            sites = re.findall(r"; site (\d+): caller (\d+), .* callee (\w+)", result.stderr.split("; compiling put\n")[1].split("; compiling")[0])
            chains = {"0": "put"}
            for site, caller, callee in sites:
                chains[site] = f"{chains[caller]} {callee}"
            self.assertIn("put rehash put rehash put rehash", chains.values())
            self.assertEqual(frames(self.wasm(*options, module, 5, status=TRAPPED).stderr), stack)


if __name__ == "__main__":
    unittest.main()
