"""`framewright check`, on sound files and on copies with one fault each."""

import re
import struct
import unittest
from pathlib import Path

from binaries import section_of
from harness import SOURCE, Case, framewright, run, system_file, tool

HERE = Path(__file__).parent


class Check(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = cls.build("sound.so", HERE / "functions.S", "-shared", "-nostdlib")

    def test_each_fault_is_named_with_its_offset(self):
        cie, fde, program = 0, 0x18, 0x29
        cases = [
            (".eh_frame", cie + 8, b"\x09", cie + 8, "unknown CIE version"),
            (".eh_frame", cie + 9, b"q", cie + 9, "unknown CIE augmentation"),
            (".eh_frame", cie + 12, b"\0", cie, "alignment factor of the CIE is zero"),
            (".eh_frame", cie + 14, b"\x70", cie + 14, "return address column"),
            (".eh_frame", cie + 16, b"\x1f", cie + 16, "invalid pointer encoding"),
            (".eh_frame", fde, struct.pack("<I", 1 << 20), fde, "runs past the end of the section"),
            (".eh_frame", fde + 4, b"\x10", fde, "does not point at a CIE"),
            (".eh_frame", fde + 12, struct.pack("<I", 1 << 20), fde, "is not all code"),
            (".eh_frame", fde + 12, struct.pack("<i", -1), fde, "range is negative"),
            (".eh_frame", fde + 12, b"\x05", fde, "overlaps that of the FDE"),
            (".eh_frame", program, b"\x3f", program, "unknown call frame instruction"),
            (".eh_frame", program, b"\x7f", program, "past the end of the FDE's code"),
            (".eh_frame", program, b"\x0b", program, "without a remembered state"),
            (".eh_frame", program, b"\x07\xff\x7f", program, "register that does not exist"),
            (".eh_frame", program, b"\x0f\x01\x22", program + 2, "more values than its stack"),
            (".eh_frame_hdr", 0, b"\x02", 0, "unknown .eh_frame_hdr version"),
            (".eh_frame_hdr", 4, b"\x01", 4, "is not the address of .eh_frame"),
            (".eh_frame_hdr", 8, b"\x7f", 8, "search table runs past the end"),
            (".eh_frame_hdr", 12, b"\x01", 12, "different start addresses"),
            (".eh_frame_hdr", 16, b"\x01", 12, "does not point at an FDE"),
        ]
        for section, offset, replacement, reported, cause in cases:
            with self.subTest(cause):
                start = section_of(self.library, section).offset
                contents = bytearray(self.library.read_bytes())
                contents[start + offset : start + offset + len(replacement)] = replacement
                broken = self.folder / "broken.so"
                broken.write_bytes(contents)
                line = framewright("check", broken, status=1).stdout.splitlines()[0]
                self.assertRegex(line, rf"^{broken}: .*\b{start + reported:#x}\b.*{cause}")
                self.assertIn(f"{section}+{reported:#x}", line)

    def test_code_without_a_table_is_listed_in_every_kind_of_file(self):
        source = HERE / "functions.S"
        objects = self.build("functions.o", "-c", source)
        run(tool("ar"), "rc", self.folder / "functions.a", objects)
        debug = self.build("debug.so", "-DIN_DEBUG_FRAME", source, "-shared", "-nostdlib")
        program = self.build("program", source, "-static", "-nostdlib", "-Wl,-e,first")
        for path in self.library, objects, self.folder / "functions.a", debug, program:
            with self.subTest(path.name):
                note, totals = framewright("check", path).stdout.splitlines()
                self.assertRegex(note, r"no unwind table for 3 bytes at 0x\w+ in .text: bare$")
                self.assertIn(": ok, 2 entries, 3 of 11 bytes of code have none", totals)

    def with_sizes(self, library, changes):
        contents, start = bytearray(library.read_bytes()), section_of(library, ".eh_frame").offset
        for offset, value in changes.items():
            struct.pack_into("<I", contents, start + offset, value)
        (self.folder / "changed.so").write_bytes(contents)
        return framewright("check", self.folder / "changed.so", status=1).stdout

    def leaves(self, *flags):
        """Three functions of one byte. Each FDE has 20 bytes, from 0x18."""
        (self.folder / "leaves.s").write_text(".cfi_startproc; ret; .cfi_endproc\n" * 3)
        return self.build("leaves.so", self.folder / "leaves.s", "-shared", "-nostdlib", *flags)

    def test_an_fde_that_overlaps_two_is_named_for_each(self):
        self.assertEqual(self.with_sizes(self.leaves(), {0x18 + 12: 3}).count("overlaps"), 2)

    def test_a_terminator_may_not_hide_fdes_from_a_search_in_order(self):
        zeroed = {0x2c + at: 0 for at in range(0, 20, 4)}
        self.assertRegex(self.with_sizes(self.leaves("-Wl,--no-eh-frame-hdr"), zeroed),
                         r"\.eh_frame\+0x2c .*a terminator hides the FDEs")

    def test_an_archive_for_macos(self):
        compiled = self.build("a_rather_long_name.o", "--target=x86_64-apple-macos11", "-c", SOURCE / "tests/profgen/edges.c",
                              compiler="clang-19")
        run(tool("llvm-ar-19"), "--format=darwin", "rc", self.folder / "macos.a", compiled, compiled)
        alone, both = (framewright("check", path).stdout for path in (compiled, self.folder / "macos.a"))
        count = int(re.search(r"ok, (\d+) entries", alone)[1])
        self.assertRegex(both, f"^[^\n]*macos.a: ok, (2 objects, )?{2 * count} entries")

    def test_no_library_of_the_system_raises_an_alarm(self):
        files = {path.resolve() for path in system_file("libc.so.6").parent.glob("lib*.so*")}
        libraries = [path for path in files if path.is_file() and path.stat().st_size < 30 << 20]
        self.assertGreater(len(libraries), 50)
        framewright("check", system_file("libc.a"), *libraries, timeout=300)

    def test_a_file_that_cannot_be_checked_is_named_and_the_rest_go_on(self):
        (self.folder / "empty").touch()
        (self.folder / "cut.so").write_bytes(self.library.read_bytes()[:100])
        for name in "missing", "empty", "cut.so", ".":
            with self.subTest(name):
                result = framewright("check", self.folder / name, self.library, status=1)
                self.assertIn(f"{self.folder / name}: ", result.stderr + result.stdout)
                self.assertIn(f"{self.library}: ok", result.stdout)


if __name__ == "__main__":
    unittest.main()
