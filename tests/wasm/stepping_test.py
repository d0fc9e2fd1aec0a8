"""Compiled code, the crossings between tiers, and exits have the right stack at each instruction."""

import os
import unittest
from pathlib import Path

from harness import LIBDIR, SOURCE
from modules import ModuleCase
from stepping import SteppingCase

HERE = Path(__file__).parent
LIBRARIES = [LIBDIR / "libframewright-wasm.a", LIBDIR / "libframewright-symbols.a", "-lZydis", "-ldw",
             "-lelf", "-ldeflate", "-liberty", "-llzma", "-lz"]


class Stepping(SteppingCase, ModuleCase):
    def test_each_mixture_of_tiers(self):
        program = self.build_stepped("-O2", f"-I{SOURCE}/src", HERE / "stepped.c", SOURCE / "src/base/file.c",
                                     SOURCE / "src/base/error.c", *LIBRARIES, "-Wl,-z,now")
        other = "(func $g (export \"g\") (param i32) (result i32) (i32.div_s (i32.const 100) (local.get 0)))"
        modules = {"CHAIN": self.assemble(HERE / "chain.wat"), "OTHER": self.assemble(other)}
        for options in ["only=none", "only=a+c+e+g,disable=inline", "only=b+d+f,disable=inline",
                        "disable=inline", "eager", "eager,deopt-every=3", "only=a,eager,deopt-every=11"]:
            with self.subTest(options=options):
                self.expect_right(program, env=os.environ | modules | {"OPTIONS": f"sync,threshold=3,{options}"})
        self.assertEqual(self.excused, 0)


if __name__ == "__main__":
    unittest.main()
