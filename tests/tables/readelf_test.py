"""Every row of the system's tables, against readelf's reading of them."""

import re
import unittest

from harness import BUILD, run, system_file, tool

NAMES = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra".split()
NUMBERS = {name: number for number, name in enumerate(NAMES)}
NUMBERS.update({f"xmm{number}": 17 + number for number in range(15)})


def rows_by_readelf(path):
    """readelf writes `u` for a register without a rule too, so those are left out."""
    rows = {}
    end = 0
    text = run(tool("readelf"), "--debug-dump=frames-interp,no-follow-links", path).stdout
    for line in text.splitlines():
        words = re.sub(r" \(\w+\)", "", line).split()
        if " CIE" in line or " FDE " in line or "ZERO" in line:
            end = int(line.split("..")[1], 16) if " FDE " in line else 0
        elif words[:1] == ["LOC"]:
            columns = [NUMBERS.get(name) for name in words[2:]]
        elif end and words and int(words[0], 16) < end:
            cfa = re.sub(r"^r\w+", lambda name: f"r{NUMBERS[name[0]]}", words[1])
            rules = [
                f" {n}={rule}" for n, rule in zip(columns, words[2:])
                if rule != "u" and n is not None
            ]
            rows[words[0]] = cfa + "".join(rules)
    return rows


class Rows(unittest.TestCase):
    def test_rows_agree_with_readelf(self):
        for name in "libc.so.6", "ld-linux-x86-64.so.2", "libm.so.6", "libstdc++.so.6", "cc1":
            with self.subTest(name):
                path = system_file(name)
                expected = rows_by_readelf(path)
                self.assertGreater(len(expected), 1000)
                ours = run(BUILD / "tests/tables/print_rows", path, input="\n".join(expected))
                rows = re.sub(r" \d+=u\b", "", ours.stdout).splitlines()
                pairs = zip(expected.items(), rows, strict=True)
                self.assertEqual([(*theirs, row) for theirs, row in pairs if theirs[1] != row][:5],
                                 [])


if __name__ == "__main__":
    unittest.main()
