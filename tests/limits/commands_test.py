"""The limits of docs/profiling.md, crashes.md, symbols.md and profgen.md, at their edges and under
caps."""

import json
import os
import re
import unittest

from fixture import CODE, EXACT, OUTERMOST, PERIOD, SAMPLE, FixtureCase, frame, record
from harness import SOURCE, caps, framewright, run
from subjects import KINDS, OPTIMIZED
from subjects import record as record_branches

EACH_FRAME = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0",
              "--compress-recursion=0"]


def capped(*arguments, megabytes=1000, **options):
    return framewright(*arguments, preexec_fn=caps(megabytes, 20), **options)


class Commands(FixtureCase):
    def compile(self, name, text, *flags, compiler="gcc"):
        (self.folder / f"{name}.c").write_text(text)
        return self.build(name, self.folder / f"{name}.c", *flags, compiler=compiler)

    def test_the_deepest_sample_is_written_in_every_format(self):
        raw, outputs = self.folder / "deep.fwp", [self.folder / f"deep.{each}" for each in ("folded", "html", "json", "pb.gz")]
        for depth, status in (4096, 0), (4097, 1):
            sample = record(SAMPLE, [2, 0, PERIOD, OUTERMOST, 0], frame(0, 0x5000, EXACT) * depth)
            raw.write_bytes(self.raw.read_bytes() + sample)
            result = capped("report", raw, *(f"-o{each}" for each in outputs), status=status)
        self.assertIn("limit of 4096", result.stderr)
        self.assertEqual(max(line.count("<img") for line in outputs[0].read_text().splitlines()), 4096)

    def test_an_address_that_a_perf_map_names_again_and_again(self):
        count, raw = 100_000, self.folder / "reused.fwp"
        for together in 1, 1000:
            times = [(200 + i // together) * PERIOD for i in range(count)]
            raw.write_bytes(self.raw.read_bytes() + b"".join(
                record(CODE, [1, time, 0x9000, 16 + i % 7], b"f%d" % (i % 1000)) +
                record(SAMPLE, [2, time, PERIOD, OUTERMOST, 0], frame(0, 0x9008, EXACT))
                for i, time in enumerate(times)))
            capped("report", raw, "-o", self.folder / "reused.folded")
            self.assertEqual(sorted(re.findall(r"first;f(\d+)_\[j\] (\d+)", (self.folder / "reused.folded").read_text())),
                             sorted((str(i), str(100 * together)) for i in range(together - 1, 1000, together)))

    def test_a_crash_report_of_a_gigabyte(self):
        large = self.folder / "large.jsonl"
        large.write_bytes((SOURCE / "tests/interface/stored/1/crash.jsonl").read_bytes())
        os.truncate(large, 1 << 30)
        self.assertTrue(json.loads(capped("report", "--json", large).stdout)["whole"])
        os.truncate(large, (1 << 30) + 1)
        self.assertIn("limit of 1024 MB", capped("report", large, status=1).stderr)

    def symbolize(self, program, name):
        address = re.search(rf"(\w+) T {name}\n", run("nm", program).stdout)[1]
        return capped("symbolize", "-e", program, f"0x{address}")

    def test_the_longest_mangled_name(self):
        for size in 4096, 4097:
            name = "_Z1f" + "4name" * 818 + "i" * (size - 4094)
            program = self.compile("named", f"void {name}(void) {{}}", "-shared")
            self.assertEqual(self.symbolize(program, name).stdout.split("\n")[0],
                             name if size > 4096 else f"f({'name, ' * 818}int, int)")

    def test_a_name_that_nests_as_deep_as_it_is_long_stays_mangled(self):
        name = "_Z1f" + "P" * 4091 + "i"
        program = self.compile("named", f"void {name}(void) {{}}", "-shared")
        self.assertEqual(self.symbolize(program, name).stdout.split("\n")[0], name)

    def test_the_deepest_dwarf(self):
        for depth, warning in (1024, "^$"), (1025, "nest"):
            blocks = depth - 2  # between the function and the last variable
            text = "void deep(void) {" + "{ volatile int v = 1;" * blocks + "}" * (blocks + 1)
            result = self.symbolize(self.compile("deep", text, "-g", "-shared"), "deep")
            self.assertRegex(result.stdout, r"^deep\n.*deep.c:1:")
            self.assertRegex(result.stderr, warning)

    def profgen(self, program, capture, *flags, **options):
        return capped("profgen", "--binary", program, "--ps", capture, "--format=text", "--threads=2",
                      "-o", "-", *flags, **options)

    def recorded(self, name, text, period, *flags):
        program = self.compile(name, f"volatile int sink;\n{text}", *OPTIMIZED, KINDS["probes"], *flags,
                               "-fno-unique-internal-linkage-names", compiler="clang-19")
        return program, record_branches([program], self.folder / f"{name}.txt", stacks=1, period=period)

    def chain(self, count, attribute, body):
        """Each function calls the one before it."""
        functions = [f"static __attribute__(({attribute})) void f{i}(void) {{ {body.format(f'f{i - 1}()')} }}"
                     for i in range(1, count)]
        return "\n".join([
            f"static __attribute__(({attribute})) void f0(void) {{ for (int i = 0; i < 3000; i++) sink++; }}",
            *functions, f"int main(void) {{ for (int i = 0; i < 30; i++) f{count - 1}(); }}"])

    def test_the_deepest_probes(self):
        # main is the first level.
        within = self.recorded("probes", self.chain(1023, "always_inline", "{};"), 2000)
        self.assertRegex(self.profgen(*within, *EACH_FRAME).stdout, r"\[main:\d+ @ (f\d+:\d+ @ ){1022}f0\]")
        beyond = self.recorded("probes", self.chain(1024, "always_inline", "{};"), 2000)
        self.assertIn("more than 1024 deep", self.profgen(*beyond, status=1).stderr)

    def test_the_longest_chain_of_tail_calls(self):
        for jumps, found in (1024, 1024), (1025, 0):
            recorded = self.recorded("jumps", self.chain(jumps + 1, "noinline", "sink++; {};"), 13)
            contexts = re.findall(r"(?m)^\[main:\d+ @ (.*)f0\]", self.profgen(*recorded, *EACH_FRAME).stdout)
            self.assertEqual(max(each.count("@") for each in contexts), found)

    def test_the_deepest_stack_and_the_longest_line(self):
        program, capture = self.recorded("stack", self.chain(2, "noinline", "{}; sink++;"), 2000)
        events = "".join(re.findall(r"PERF.*\n", capture.read_text()))
        leaf, caller, branches = re.findall(r"(\t.*\n)(\t.*\n)(?:\t.*\n)+( .*)\n", capture.read_text())[-3]
        for depth in 4096, 5000:
            capture.write_text(events + leaf + caller * (depth - 1) + branches + "\n")
            result = self.profgen(program, capture, *EACH_FRAME)
            self.assertIn(max(line.count("@") for line in result.stdout.splitlines()), (4095, 4096))
            self.assertEqual("cut at the limit of depth" in result.stderr, depth > 4096)
        for size, status in (512 << 10, 0), ((512 << 10) + 1, 1):
            capture.write_text(events + leaf + caller + branches.ljust(size - 1) + "\n")
            result = self.profgen(program, capture, status=status)
            self.assertIn("a line of more than" if status else "f0", result.stderr if status else result.stdout)

    def test_the_widest_code(self):
        text = self.chain(1, "noinline", "") + '\n__attribute__((section(".far"))) void far(void) {}'
        for start, status in (0xfff00000, 0), (0x100500000, 1):
            recorded = self.recorded("wide", text, 2000, "-no-pie", "-fno-asynchronous-unwind-tables",
                                     f"-Wl,--section-start=.far={start:#x}")
            result = self.profgen(*recorded, status=status, megabytes=5000)  # few of which are touched
            self.assertIn("spans more than 4 GB" if status else "f0", result.stderr if status else result.stdout)


if __name__ == "__main__":
    unittest.main()
