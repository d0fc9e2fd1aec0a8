"""The lengths of x86-64 instructions, against LLVM's disassembler."""

import re
import unittest

from harness import BUILD, run, system_file, tool

# LLVM lists these prefixes as instructions of their own.
PREFIXES = {"lock", "rep", "repne", "data16", "rex64", "cs", "ds", "addr32"}


class Decode(unittest.TestCase):
    def test_lengths_and_calls_agree_with_llvm(self):
        for name in "libc.so.6", "libm.so.6", "libmvec.so.1", "libstdc++.so.6":
            with self.subTest(name):
                # Given the debug file, it would list that in place of the code.
                options = ["-d", "--debug-file-directory=/nonexistent"]
                listing = run(tool("llvm-objdump-19"), *options, system_file(name)).stdout
                lines = re.findall(r"^ +\w+: ([0-9a-f ]+?) *\t(\w+)", listing, re.MULTILINE)
                known = {code: word for code, word in lines if word not in PREFIXES}
                self.assertGreater(len(known), 10_000)
                ours = run(BUILD / "tests/arch/print_lengths", input="\n".join(known)).stdout
                different = [
                    (code, word, answer)
                    for (code, word), answer in zip(known.items(), ours.splitlines(), strict=True)
                    if answer != f"{len(code.split())} {int(word == 'callq')}"
                ]
                self.assertEqual(different[:5], [])


if __name__ == "__main__":
    unittest.main()
