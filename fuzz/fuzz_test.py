"""Short, seeded runs of each fuzz target. FUZZ_SEED and FUZZ_SCALE give other and longer ones."""

import os
import unittest

from cross import TARGETS
from fixture import FixtureCase, published_records
from harness import BUILD, SOURCE, run
from objects import for_macos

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

    def test_walks_and_checks_for_arm_and_aarch64(self):
        source = SOURCE / "tests/unwind/emulated/varied.c"
        for target in TARGETS:
            library, compiled = self.folder / "foreign.so", self.folder / "foreign.o"
            flags = [*DENSE, "-funwind-tables", "-Wl,-z,max-page-size=4096"]
            target.compile("gcc", source, *flags, "-s", "-o", library)
            target.compile("gcc", source, "-O2", "-funwind-tables", "-c", "-o", compiled)
            self.fuzz("walk", 500, library)
            self.fuzz("check", 1500, library, compiled)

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
        library = self.build("image.so", *DENSE, "-g", SOURCE / "tests/symbols/small.c")
        (self.folder / "published.fwp").write_bytes(self.raw.read_bytes() +
                                                    published_records(library))
        self.fuzz("profile", 2000, self.folder / "published.fwp")

    def objects(self, *flags):
        sources = [SOURCE / "tests/loader/features.c", SOURCE / "tests/loader/sharing.cc"]
        return [
            self.build(f"{source.stem}{len(flags)}.o", "-c", "-O1", "-fPIC", *flags, source,
                       compiler="clang-19") for source in sources
        ]

    def test_loading_elf(self):
        self.fuzz("load", 5000, *self.objects(), *self.objects("-g", "-mcmodel=large"))

    def test_loading_and_checking_macho(self):
        objects = self.objects(*for_macos("clang++-19"))
        self.fuzz("load", 5000, *objects)
        self.fuzz("check", 3000, *objects)

    def test_ready_tables(self):
        table = self.folder / "eh_frame"
        run("objcopy", "-Obinary", "-j.eh_frame", self.shapes("table.so", *DENSE), table)
        self.fuzz("table", 20000, table)

    def test_lines_of_text(self):
        (self.folder / "map").write_text("7f00 1c first name\n0x8000 0x20 second\r\n")
        (self.folder / "question").write_text('CODE "a file" 0x1234\n')
        self.fuzz("lines", 3000, self.folder / "map", self.folder / "question")


if __name__ == "__main__":
    unittest.main()
