"""The specification's own tests, in each tier and with each kind of exit."""

import unittest
from pathlib import Path

from harness import BUILD, SOURCE, run, tool
from modules import ModuleCase, needs

SCRIPTS = SOURCE.parent / "shared/data/wasm-spec"
AUTO, INTERP, JIT = range(3)
WAYS = [(INTERP, ""), (JIT, "verify"), (JIT, "verify,all,disable=all"), (AUTO, "threshold=1"),
        (AUTO, "verify,sync,eager,threshold=1"),
        *((tier, f"verify,sync,eager,threshold=1,deopt-every={every}")
          for tier in (JIT, AUTO) for every in (1, 7, 1000)),
        (f"{JIT} guarded", "verify"), (f"{AUTO} guarded", "verify,sync,eager,threshold=1"),
        # The host has reset and blocked its signals, and is in the worst floating-point mode.
        (f"{INTERP} disturbed", ""), (f"{JIT} disturbed", "all"), (f"{AUTO} disturbed", "threshold=1")]


class Conformance(ModuleCase):
    def test_every_assertion_holds(self):
        needs(self, SCRIPTS)
        for script in SCRIPTS.glob("*.wast"):
            run(tool("wast2json"), script, "-o", self.folder / f"{script.stem}.json")
        imports = self.assemble(Path(__file__).with_name("spectest.wat"))
        for tier, options in WAYS:
            with self.subTest(tier=tier, options=options):
                result = run(BUILD / "tests/wasm/script_runner", tier, options, imports,
                             *self.folder.glob("*.json"), cwd=self.folder)
                self.assertEqual(int(result.stdout), 26038)


if __name__ == "__main__":
    unittest.main()
