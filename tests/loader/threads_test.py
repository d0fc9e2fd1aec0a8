"""Threads load and unload objects at once."""

import unittest

from harness import CXX, WITH_CORE, WITH_SUPPORT, Case, run
from objects import HERE


class Threads(Case):
    def test_each_finds_its_own_copy(self):
        guest = self.build("guest.o", "-c", "-O2", "-g", "-fPIC", HERE / "guest.c")
        program = self.build("threads", WITH_SUPPORT, "-xc", HERE / "threads.c", "-xnone",
                             "-rdynamic", *WITH_CORE, compiler=CXX)
        self.assertEqual(run(program, guest, 3000).stdout, "done\n")


if __name__ == "__main__":
    unittest.main()
