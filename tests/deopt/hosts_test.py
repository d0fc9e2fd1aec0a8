"""The runtime beside LLVM's own JIT, and short of memory."""

import unittest
from pathlib import Path

from bundles import ONE_VALUE, compile_ir, exiting_module
from harness import WITH_CORE, WITH_FAILING_ALLOCATIONS, WITH_SUPPORT, Case, run, system_file

HERE = Path(__file__).parent


class Hosts(Case):
    def test_an_object_that_llvm_has_linked(self):
        source = self.folder / "linked.ll"
        source.write_text(exiting_module(ONE_VALUE))
        host = self.build("linked", "-O1", WITH_SUPPORT, HERE / "linked_host.c", *WITH_CORE,
                          system_file("libLLVM.so.19.1"))
        self.assertEqual(run(host, source).stdout, "41\n")

    def test_each_allocation_fails_in_turn(self):
        host = self.build("short", "-O1", WITH_SUPPORT, HERE / "short_of_memory.c",
                          WITH_FAILING_ALLOCATIONS, *WITH_CORE)
        compiled = compile_ir(exiting_module(ONE_VALUE), self.folder / "f.o")
        self.assertGreater(int(run(host, compiled).stdout), 30)


if __name__ == "__main__":
    unittest.main()
