"""Publishing and loading survive each failed allocation, and leak nothing."""

import os
import unittest

from harness import CXX, WITH_CORE, WITH_FAILING_ALLOCATIONS, WITH_SUPPORT, run
from objects import HERE, ObjectCase


class Memory(ObjectCase):
    def test_each_allocation_fails_in_turn(self):
        program = self.build("short", WITH_SUPPORT, "-xc", HERE / "short_of_memory.c", "-xnone",
                             WITH_FAILING_ALLOCATIONS, *WITH_CORE, compiler=CXX)
        elf = self.compile("features.c", "-g", "-fPIC", name="elf.o")
        macho = self.compile("features.c", "--macos", compiler="clang-19")
        result = run(program, elf, macho, env=os.environ | {"JITDUMPDIR": str(self.folder)})
        self.assertGreater(int(result.stdout), 60)


if __name__ == "__main__":
    unittest.main()
