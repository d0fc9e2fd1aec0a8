"""`framewright check` on files for ARM and AArch64."""

import re
import struct
import unittest

from binaries import section_of
from check_test import HERE
from cross import AARCH64, THUMB
from harness import Case, framewright, run, tool

SOURCE = HERE / "arm_functions.S"


class Arm(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = cls.folder / "sound.so"
        THUMB.compile("gcc", SOURCE, "-shared", "-nostdlib", "-o", cls.library)

    def test_each_fault_is_named_with_its_offset(self):
        cases = [
            (".ARM.exidx", 3, b"\xff", 0, "bit 31"),
            (".ARM.exidx", 0, struct.pack("<I", 1 << 20), 0, "lies outside the code"),
            (".ARM.exidx", 4, struct.pack("<I", 0x80B7B0B0), 4, "spare or reserved"),
            (".ARM.exidx", 4, struct.pack("<I", 0x80000084), 4, "ends inside an unwinding"),
            (".ARM.exidx", 4, struct.pack("<I", 0x85B0B0B0), 4, "routine is reserved"),
            (".ARM.exidx", 12, struct.pack("<I", 1 << 24), 12, "outside the file"),
            (".ARM.exidx", 16, None, 16, "not sorted"),
            (".ARM.extab", 2, b"\xff", 12, "outside the file"),
            (".ARM.extab", 1, b"\xca", 12, "spare or reserved"),
            (".ARM.extab", 12, struct.pack("<I", 1 << 20), 20, "personality routine lies outside"),
        ]
        for section, offset, replacement, reported, cause in cases:
            with self.subTest(cause):
                start = section_of(self.library, section).offset + offset
                contents = bytearray(self.library.read_bytes())
                replacement = replacement or bytes([contents[start] - 8])
                contents[start : start + len(replacement)] = replacement
                broken = self.folder / "broken.so"
                broken.write_bytes(contents)
                line = framewright("check", broken, status=1).stdout.splitlines()[0]
                self.assertRegex(line, rf"^{broken}: .ARM.exidx\+{reported:#x} .*{cause}")

    def test_a_function_that_refuses_is_not_covered(self):
        compiled = self.folder / "functions.o"
        THUMB.compile("gcc", SOURCE, "-c", "-o", compiled)
        for path in self.library, compiled:
            with self.subTest(path.name):
                note, totals = framewright("check", path).stdout.splitlines()
                self.assertRegex(note, r"no unwind table for 4 bytes at 0x\w+ in .text: bare$")
                self.assertIn(": ok, 4 entries, 4 of 16 bytes of code have none", totals)

    def test_the_coverage_of_libc_is_what_readelf_shows(self):
        library = THUMB.root / "lib/libc.so.6"
        listing = run(tool("readelf"), "-u", library).stdout
        entries = [(int(at, 16), rest) for at, rest in re.findall(r"(?m)^0x(\w+)(.*)", listing)]
        pairs = zip(entries, entries[1:])
        covered = sum(b - a for (a, rest), (b, _) in pairs if "cantunwind" not in rest)
        totals = framewright("check", library).stdout.splitlines()[-1]
        count, none, size = map(int, re.search(r"(\d+) entries, (\d+) of (\d+)", totals).groups())
        self.assertEqual(count, len(entries))
        self.assertAlmostEqual(size - none, covered, delta=size / 100)  # padding is no gap

    def test_no_library_of_the_toolchains_raises_an_alarm(self):
        for target in THUMB, AARCH64:
            libraries = [*target.root.glob("lib/*.so.?"), target.root / "lib/libc.a"]
            self.assertGreater(len(libraries), 10)
            framewright("check", *libraries)


if __name__ == "__main__":
    unittest.main()
