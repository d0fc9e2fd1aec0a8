"""No piece of a range is lost at the edges of the code, or where inlined code begins and ends."""

import itertools
import re
import unittest

from comparing import STEPS_OFF, ProfgenCase, totals
from harness import run, tool
from subjects import compile_subject

FIRST = ["first:2 @ opening", "first", "first:4 @ middle", "first", "first", "first"]
LAST = ["last", "last", "last:4 @ closing"]


class Ranges(ProfgenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binary = compile_subject("edges.c", "lines", cls.folder / "edges", "-nostdlib",
                                     "-static", "-fomit-frame-pointer", "-Wl,-e,first")
        listing = run(tool("llvm-objdump-19"), "-d", cls.binary).stdout
        cls.addresses = [int(each, 16) for each in re.findall(r"(?m)^ +(\w+): (?!.*nopw)", listing)]

    def capture(self, first, last):
        """Control comes from libc to `first`, and leaves again at `last`."""
        libc = 0x7f0000001000
        return self.save("capture", f"\t{libc:16x}\n 0x{last:x}/0x{libc:x}/P/-/-/0"
                                    f"  0x{libc:x}/0x{first:x}/P/-/-/0\n")

    def test_every_range_of_both_functions(self):
        self.assertEqual(len(self.addresses), len(FIRST + LAST))
        instructions = list(zip(self.addresses, FIRST + LAST))
        for function in instructions[:len(FIRST) - 1], instructions[len(FIRST):]:
            for start, end in itertools.combinations(range(len(function) + 1), 2):
                part = function[start:end]
                with self.subTest(first=hex(part[0][0]), last=hex(part[-1][0])):
                    capture = self.capture(part[0][0], part[-1][0])
                    raw = self.assert_as_llvm(self.binary, capture, "--skip-symbolization",
                                              "--use-offset=0")
                    expected = []
                    for context, group in itertools.groupby(part, lambda each: each[1]):
                        addresses = [address for address, _ in group]
                        expected.append((context, addresses[0], addresses[-1]))
                    self.assertCountEqual(self.pieces(raw), expected)

    def pieces(self, raw):
        for context, body in re.findall(r"^\[(.*)\]\n((?: .*\n)*)", raw, re.MULTILINE):
            for first, last in re.findall(r"(\w+)-(\w+):1", body):
                yield context, int(first, 16), int(last, 16)

    def test_the_first_and_last_instructions_reach_the_profile(self):
        for address, context in (self.addresses[0], FIRST[0]), (self.addresses[-1], LAST[-1]):
            capture = self.capture(address, address)
            profile = self.assert_as_llvm(self.binary, capture, *STEPS_OFF)
            self.assertEqual(totals(profile)[f"[{context}]"], (1, 0))
            self.assert_as_llvm(self.binary, capture, "--ignore-stack-samples")


if __name__ == "__main__":
    unittest.main()
