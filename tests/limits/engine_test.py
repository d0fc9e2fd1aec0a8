"""The limits of docs/wasm.md, at their edges and under caps."""

import os
import resource
import unittest

from harness import caps
from modules import TRAPPED, ModuleCase
from shapes import BLOCK, END, get, leb, module, section

HEADER = b"\0asm\1\0\0\0"
TYPE, IMPORT, FUNCTION, TABLE, MEMORY, GLOBAL, EXPORT, ELEMENT, CODE, DATA = 1, 2, 3, 4, 5, 6, 7, 9, 10, 11
DROP, CALL, ZERO = b"\x1a", b"\x10", b"\x41\0"


def sized(contents):
    return leb(len(contents)) + contents


def body(code):
    return sized(b"\0" + code + END)


def with_entries(more, code=b""):
    """As `module`, with more entries after those of each section. The export follows the imports."""
    own = {TYPE: b"\x60\1\x7f\1\x7f", FUNCTION: b"\0", MEMORY: b"\0\1", CODE: body(code + get(0)),
           EXPORT: b"\1f\0" + leb(len(more.get(IMPORT, [])))}
    return HEADER + b"".join(section(number, *([own[number]] if number in own else []), *more.get(number, []))
                             for number in sorted(own | more))


def spelled(number):
    """A list of types that no other number has."""
    return sized(bytes(0x7c + (number >> shift & 3) for shift in range(0, 20, 2)))


def wide(params, results):
    signature = b"\x60" + sized(b"\x7f" * params) + sized(b"\x7f" * results)
    return with_entries({TYPE: [signature], FUNCTION: [b"\1"], CODE: [body(get(0) * results)]},
                        get(0) * params + CALL + b"\1" + DROP * results)


YIELD = sized(b"wasi_snapshot_preview1") + sized(b"sched_yield") + b"\0\1"
LIMITS = [
    ("types", 1_000_000, lambda n: with_entries({TYPE: [b"\x60" + spelled(i) + b"\0" for i in range(n - 1)]})),
    ("functions", 1_000_000, lambda n: with_entries(
        {FUNCTION: [b"\0"] * (n - 1), CODE: [body(get(0))] * (n - 1)}, get(0) + CALL + leb(n - 1) + DROP)),
    ("globals", 1_000_000, lambda n: with_entries({GLOBAL: [b"\x7f\1" + ZERO + END] * n},
                                                  get(0) + b"\x24" + leb(n - 1))),
    ("imports", 100_000, lambda n: with_entries({TYPE: [b"\x60\0\1\x7f"], IMPORT: [YIELD] * n},
                                                CALL + leb(n - 1) + DROP)),
    ("exports", 100_000, lambda n: with_entries({EXPORT: [sized(b"%d" % i) + b"\0\0" for i in range(n - 1)]})),
    ("tables", 100_000, lambda n: with_entries({TABLE: [b"\x70\0\1"] * n})),
    ("element segments", 100_000, lambda n: with_entries(
        {TABLE: [b"\x70\0\1"], ELEMENT: [b"\0" + ZERO + END + b"\1\0"] * n})),
    ("data segments", 100_000, lambda n: with_entries({DATA: [b"\0" + ZERO + END + b"\1x"] * n})),
    ("elements in tables", 10_000_000, lambda n: with_entries({TABLE: [b"\x70\0\1", b"\x70\0" + leb(n - 1)]})),
    ("parameters", 1000, lambda n: wide(n, 1000)),
    ("results", 1000, lambda n: wide(1000, n)),
    ("bytes in a function", 7_654_321, lambda n: module(b"\1" * (n - 6))),
    ("locals", 50_000, lambda n: module(b"", n - 1)),
    ("values on the stack", 50_000, lambda n: module(get(0) * n + DROP * n)),
    ("nested blocks", 100_000, lambda n: module(BLOCK * n + END * n)),
]


class Engine(ModuleCase):
    def call(self, contents, *options, argument=5, status=0):
        if contents:
            (self.folder / "large.wasm").write_bytes(contents)
        return self.wasm(*options, "--invoke", "f", "large.wasm", argument, status=status,
                         preexec_fn=caps(4500, 20))

    def expect_it_runs(self, contents):
        for tier in "interp", "jit":
            result = self.call(contents, "--tier", tier)
            self.assertEqual((result.stdout, result.stderr), ("5\n", ""), tier)

    def test_each_count_runs_at_its_limit_and_is_refused_past_it(self):
        for cause, limit, make in LIMITS:
            with self.subTest(cause):
                self.expect_it_runs(make(limit))
                self.assertRegex(self.call(make(limit + 1), status=1).stderr,
                                 f"large.wasm: .*too many {cause}.*the limit is {limit}")

    def test_a_module_of_a_gigabyte(self):
        start = module(b"") + b"\0"
        for size in 1 << 30, (1 << 30) + 1:
            (self.folder / "large.wasm").write_bytes(start + leb(size - len(start) - 5))
            os.truncate(self.folder / "large.wasm", size)
            result = self.call(None, status=size & 1)
            self.assertRegex(result.stdout + result.stderr, "1 GB" if size & 1 else "^5\n$")

    def test_interpreted_frames(self):
        counts_down = module(get(0) + b"\4\x40" + get(0) + b"\x41\1\x6b" + CALL + b"\0" + DROP + END, 0)
        self.assertEqual(self.call(counts_down, "--tier=interp", argument=262_143).stdout, "262143\n")
        self.assertIn("call stack exhausted",
                      self.call(None, "--tier=interp", argument=262_144, status=TRAPPED).stderr)

    def test_a_branch_table_costs_no_more_for_the_values_that_it_carries(self):
        count, values = 2_000_000, 1000
        table = b"\2\1" + get(0) * (values + 1) + b"\x0e" + leb(count) + bytes(count + 1) + END + DROP * values
        contents = with_entries({TYPE: [b"\x60\0" + sized(b"\x7f" * values)]}, table)
        self.assertEqual(self.call(contents, "--tier=interp").stdout, "5\n")

    def test_twelve_gigabytes_of_addresses_are_enough(self):
        (self.folder / "small.wasm").write_bytes(module(b""))
        for gigabytes, status in (12, 0), (8, 1):
            result = self.wasm("--tier=jit", "--invoke=f", "small.wasm", 5, status=status, preexec_fn=lambda:
                               resource.setrlimit(resource.RLIMIT_AS, (gigabytes << 30,) * 2))
            self.assertRegex(result.stdout + result.stderr, "addresses" if status else "^5\n$")


if __name__ == "__main__":
    unittest.main()
