"""Short, seeded runs of each fuzz target. FUZZ_SEED and FUZZ_SCALE give other and longer ones."""

import os
import unittest

from fixture import FixtureCase
from harness import BUILD, SOURCE, run

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))

# Without padding, most mutations hit something.
DENSE = ["-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]


class Fuzz(FixtureCase):
    def fuzz(self, target, rounds, *files):
        seed = os.environ.get("FUZZ_SEED", "1")
        run(BUILD / f"fuzz/{target}_fuzzer", seed, rounds * SCALE, *files, timeout=120 * SCALE)

    def shapes(self, name, *flags):
        return self.build(name, *flags, SOURCE / "tests/unwind/stepping/shapes.c")

    def test_walks(self):
        self.fuzz("walk", 5000, self.shapes("walk.so", *DENSE, "-s"))

    def test_check(self):
        compiled = self.shapes("check.o", "-O2", "-c")
        run("ar", "rc", self.folder / "check.a", compiled)
        self.fuzz("check", 5000, self.shapes("check.so", *DENSE), compiled, self.folder / "check.a")

    def test_symbols(self):
        source = SOURCE / "tests/symbols/small.c"
        library = self.build("symbols.so", *DENSE, "-g", source)
        self.fuzz("symbols", 2000, library, self.build("symbols.o", "-O2", "-gdwarf-4", "-c",
                                                       source))

    def test_raw_profiles(self):
        self.fuzz("profile", 5000, self.raw)

    def test_lines_of_text(self):
        (self.folder / "map").write_text("7f00 1c first name\n0x8000 0x20 second\r\n")
        (self.folder / "question").write_text('CODE "a file" 0x1234\n')
        self.fuzz("lines", 3000, self.folder / "map", self.folder / "question")


if __name__ == "__main__":
    unittest.main()
