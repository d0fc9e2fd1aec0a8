"""Each fault gets an error with its offset and cause. The host checks that nothing is left."""

import re
import struct
import unittest

from harness import framewright, run, tool
from objects import ObjectCase

FORMAT, UNSUPPORTED, UNDEFINED = 4, 5, 8
FDE, EMPTY_FDE = 24, 44


def u32(value):
    return struct.pack("<I", value)


def u64(value):
    return struct.pack("<Q", value)


class BadInput(ObjectCase):
    def refusal(self, path):
        line = run(self.host, path, status=1).stderr
        status, offset, message = re.fullmatch(r"(\d+) (-?\d+) (.*)\n", line).groups()
        self.assertTrue(message.startswith(f"{path}: "), message)
        return int(status), int(offset), message

    def damaged(self, original, *changes, size=None):
        contents = bytearray(original.read_bytes()[:size])
        for offset, data in changes:
            contents[offset:offset + len(data)] = data
        (self.folder / "damaged.o").write_bytes(contents)
        return self.folder / "damaged.o"

    def expect_faults(self, original, cases):
        run(self.host, original)
        for changes, status, offset, cause in cases:
            with self.subTest(cause=cause):
                found = self.refusal(self.damaged(original, *changes))
                self.assertEqual(found[:2], (status, offset), found)
                self.assertRegex(found[2], f"offset {offset:#x}: .*{cause}")

    def test_faults_in_an_elf_file(self):
        original = self.compile("tables.S")
        listing = run(tool("readelf"), "-SW", original).stdout
        rows = re.findall(r"\[ *(\d+)\] (\.\S+) +\w+ +\w+ (\w+)", listing)
        at = {name: int(offset, 16) for _, name, offset in rows}
        headers = struct.unpack_from("<Q", original.read_bytes(), 40)[0]
        header = {name: headers + 64 * int(index) for index, name, _ in rows}
        frames, text, second = at[".eh_frame"], at[".rela.text"], at[".rela.eh_frame"] + 24
        self.expect_faults(original, [
            ([(frames + FDE, u32(1))], FORMAT, frames + FDE, "too short"),
            ([(frames + FDE, u32(0x1000000))], FORMAT, frames + FDE, "past the end"),
            ([(frames + EMPTY_FDE, u32(14))], FORMAT, frames + 62, "terminator is missing"),
            ([(frames + FDE + 4, u32(0x7000))], FORMAT, frames + FDE, "CIE pointer"),
            ([(frames + FDE + 12, u32(11))], FORMAT, frames + FDE, "not all code"),
            ([(second + 16, u64(2)), (frames + EMPTY_FDE + 12, u32(4))], FORMAT,
             frames + EMPTY_FDE, "overlaps"),
            ([(text, u64(7))], FORMAT, text, "at 0x7 lies outside .text"),
            ([(text + 16, u64(1 << 40))], FORMAT, text, "R_X86_64_PC32 .* out of range"),
            ([(text + 12, u32(99))], FORMAT, text, "symbol that does not exist"),
            ([(text + 8, u32(200))], UNSUPPORTED, text, "type 200"),
            ([(header[".text"] + 32, u64(1 << 30))], FORMAT, header[".text"], "cut short"),
            ([(header[".data"] + 48, u64(24))], FORMAT, header[".data"], "power of two"),
            ([(header[".bss"] + 32, u64(1 << 62))], UNSUPPORTED, header[".bss"], "over 1 GB"),
            ([(18, b"\xf3")], UNSUPPORTED, 18, "architecture"),
        ])

    def test_faults_in_a_macho_file(self):
        original = self.compile("features.c", "--macos", "-O1", compiler="clang-19")
        contents = original.read_bytes()
        text, frames = (contents.index(name + b"\0") for name in (b"__text", b"__eh_frame"))
        relocations = struct.unpack_from("<I", contents, text + 56)[0]
        table = struct.unpack_from("<I", contents, frames + 48)[0]
        cases = [
            ([(table + FDE, u32(1))], FORMAT, table + FDE, "too short"),
            ([(table + FDE, u32(0x1000000))], FORMAT, table + FDE, "past the end"),
            ([(table + FDE + 4, u32(0x7000))], FORMAT, table + FDE, "CIE pointer"),
            ([(relocations, u32(0x100000))], FORMAT, relocations, "outside __text"),
            ([(relocations + 4, b"\xff\xff")], FORMAT, relocations, "does not exist"),
            ([(text + 40, u64(1 << 30))], FORMAT, text, "cut short"),
            ([(36, u32(4))], FORMAT, 32, "impossible size"),
        ]
        self.expect_faults(original, cases)
        for changes, _, _, cause in cases:
            result = framewright("check", self.damaged(original, *changes), status=1)
            self.assertRegex(result.stdout + result.stderr, f"damaged.o.*{cause}")

    def test_a_file_that_is_cut_anywhere(self):
        for flag in "-fPIC", "--macos":
            original = self.compile("features.c", flag, "-O1", compiler="clang-19")
            total = original.stat().st_size
            for size in [*range(0, total - 1, 211), 7, 40, total - 1]:
                status, offset, message = self.refusal(self.damaged(original, size=size))
                self.assertEqual(status, FORMAT, message)
                self.assertTrue(0 <= offset <= size, message)

    def test_what_is_missing_or_not_supported_is_named(self):
        source = self.folder / "source.c"
        for text, compiler, flags, status, cause in [
            ("int nobody(void); int f(void) { return nobody(); }", "gcc", "", UNDEFINED,
             'undefined symbol "nobody"'),
            ("int nobody(void); int f(void) { return nobody(); }", "clang-19", "--macos", UNDEFINED,
             'undefined symbol "nobody"'),
            ("extern int host_number; int f(void) { return host_number; }", "gcc", "-fPIE", FORMAT,
             '"host_number" .* out of range; compile with -fPIC'),
            ("_Thread_local int own;", "gcc", "", UNSUPPORTED, '"own": thread-local storage'),
            ("_Thread_local int own;", "clang-19", "--macos", UNSUPPORTED, "thread-local storage"),
            ("extern _Thread_local int other; int f(void) { return other; }", "clang-19", "--macos",
             UNSUPPORTED, '"other": thread-local storage'),
            ('void *r(void) { return r; } void f(void) __attribute__((ifunc("r")));', "gcc", "",
             UNSUPPORTED, "ifunc"),
            ('__asm__(".section .init; nop");', "gcc", "", UNSUPPORTED, "splice into _init"),
            ("int f;", "gcc", "-Wa,--execstack", UNSUPPORTED, "executable stack"),
            ("int f;", "gcc", "-flto", UNSUPPORTED, "link-time optimization"),
            ("int f;", "clang-19", "-flto", UNSUPPORTED, "bitcode"),
            ("int f;", "gcc", "-m32", UNSUPPORTED, "32-bit"),
            ("int f;", "clang-19", "--target=arm64-apple-macos11", UNSUPPORTED, "architecture"),
        ]:
            with self.subTest(text=text, flags=flags):
                source.write_text(text)
                found = self.refusal(self.compile(source, *flags.split(), compiler=compiler))
                self.assertEqual(found[0], status)
                self.assertRegex(found[2], cause)
        self.assertIn("linked already", self.refusal(self.build("a.so", "-shared", source))[2])
        self.assertIn("neither an ELF nor a Mach-O file", self.refusal(source)[2])


if __name__ == "__main__":
    unittest.main()
