"""Text in, text out, for each pass.

A file in passes/ is named for its passes. Each case has a title after "==", and then the graph, in
which a line that the passes remove starts with "-" and one that they add with "+"."""

import re
import unittest
from pathlib import Path

from harness import BUILD, run
from modules import ModuleCase

CASES = Path(__file__).with_name("passes")
START = "b0:\n v2 = param.i32 [0]\n"


def passes(text, *names, status=0):
    return run(BUILD / "tests/wasm/run_passes", *names, input=text, status=status)


def plain(text):
    """Without comments, and with the values numbered in the order of their first mention."""
    numbers = {}
    text = re.sub(r"\bv\d+", lambda name: numbers.setdefault(name[0], f"v{len(numbers)}"), re.sub(";.*", "", text))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def side(text, sign):
    return "".join(line[1:] + "\n" for line in text.splitlines() if line[:1] in (sign, " "))


class Passes(ModuleCase):
    def test_each_case(self):
        cases = [(path, *case.split("\n", 1)) for path in sorted(CASES.glob("*.ir"))
                 for case in path.read_text().split("== ")[1:]]
        self.assertGreater(len(cases), 30)
        for path, title, text in cases:
            with self.subTest(f"{path.stem}: {title}"):
                self.assertEqual(plain(passes(side(text, "-"), *path.stem.split("_")).stdout),
                                 plain(side(text, "+")))

    def test_what_is_printed_parses_to_the_same(self):
        module = self.compile_guest("files")
        log = self.wasm("--tier", "jit", "--jit", "all,trace=dce,deopt-every=9", "--invoke", "none", module, status=1).stderr
        graphs = [text.split("; compiling")[0].split("framewright:")[0] for text in log.split("; after dce\n")[1:]]
        self.assertGreater(len(graphs), 100)
        for text in graphs:
            again = passes(text).stdout
            self.assertEqual(plain(passes(again).stdout), plain(again))
            self.assertEqual(*(sorted(re.sub(r" *;.*", "", each).splitlines())
                               for each in (again, text)))

    def test_the_text_may_be_saved_in_any_way(self):
        text = START + " v3 = add.i32 v2, 1\n return v3\n"
        self.assertEqual(passes("; title\r\n\r\n" + text.upper().replace("\n", " \r\n")).stdout, passes(text).stdout)

    def test_the_verifier_objects(self):
        for text, cause in [
            ("v3 = add.i32 v4, 1\n v4 = add.i32 v2, 1\n return", "v3 uses v4, which does not dominate it"),
            ("return v9", "which is in no block"),
            ("v3 = add.i64 v2, 1:i64\n return", "operand 1 of v3 has the wrong type"),
            ("v3 = sqrt.i32 v2\n return", "v3 has the wrong type"),
            ("v3 = load.i32 u64 v2 [0]\n return", "detail of v3"),
            ("v3 = clz.i32 v2\n v4 = param.i32 [1]\n return", "v4 is out of place"),
            ("branch v2 -> b1, b2\n b1: <- b0\n jump -> b2\n b2: <- b0, b1\n return", "is critical"),
            ("branch v2 -> b1, b2\n b1: <- b0\n v3 = clz.i32 v2\n return\n b2: <- b0\n return v3", "does not dominate"),
            ("branch v2 -> b1\n b1: <- b0\n return", "wrong number of successors"),
            ("v3 = frobnicate.i32", "line 3: expected an operation"),
        ]:
            self.assertIn(cause, passes(START + text, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
