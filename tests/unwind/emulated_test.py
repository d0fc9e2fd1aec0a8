"""Compares walks of stripped ARM and AArch64 programs with a shadow stack at every instruction."""

import itertools
import unittest
from concurrent.futures import ThreadPoolExecutor

from cross import AARCH64, ARM, THUMB, TARGETS
from harness import BUILD, SOURCE, Case, run

VARIED = SOURCE / "tests/unwind/emulated/varied.c"
VARIED_CXX = VARIED.with_suffix(".cc")
SHAPES = SOURCE / "tests/unwind/stepping/shapes.c"
OBJECTS = SOURCE / "tests/unwind/stepping/objects.cc"
LEVELS = "-O0", "-O2", "-Os"
POINTERS = "-fomit-frame-pointer", "-fno-omit-frame-pointer"


class Emulated(Case):
    def emulate(self, case):
        """Returns the counts of right, short and wrong walks, and a line for each place."""
        number, (target, compiler, source, flags) = case
        program = self.folder / f"program{number}"
        far = [f"-Wl,--section-start=.far={0x9000000 if target is AARCH64 else 0x2400000:#x}"]
        is_whole = "--from-start" in flags
        flags = [flag for flag in flags if flag != "--from-start"] + (far * (source is VARIED))
        target.compile(compiler, source, *flags, "-lm", "-o", program,
                       *["-s"] * ("-g" not in flags))
        options = ["--from-start"] * is_whole
        first, *places = run(
            BUILD / "tests/unwind/emulate", *options, target.root, program, timeout=300
        ).stdout.splitlines()
        return [int(count) for count in first.split()], places

    def expect_right(self, cases, short_share=0.001):
        totals = [0, 0, 0]
        least = 1
        with ThreadPoolExecutor(2) as pool:
            for case, (counts, places) in zip(cases, pool.map(self.emulate, enumerate(cases))):
                totals = [a + b for a, b in zip(totals, counts)]
                least = min(least, counts[0] / sum(counts))
                with self.subTest(case=f"{case[0].name} {case[1]} {case[2].name} {case[3]}"):
                    self.assertGreater(counts[0], 20_000)
                    self.assertEqual(counts[2], 0, "\n".join(["", *sorted(places)[::-1][:12]]))
                    self.assertLessEqual(counts[1], sum(counts) * short_share,
                                         "\n".join(places[:12]))
        print(f"right, short, wrong: {totals}; the worst is {least:.3%} right")

    def test_c_is_right_with_each_compiler_level_and_frame_pointer(self):
        choices = itertools.product(TARGETS, ["gcc", "clang"], LEVELS, POINTERS)
        self.expect_right([(target, cc, VARIED, flags) for target, cc, *flags in choices])

    def test_cxx_is_right_with_each_compiler_level_and_frame_pointer(self):
        choices = itertools.product(TARGETS, ["gcc", "clang"], LEVELS, POINTERS)
        self.expect_right([(target, cc, VARIED_CXX, flags) for target, cc, *flags in choices])

    def test_a_throw_that_overwrites_its_way_back_is_short_and_never_wrong(self):
        choices = itertools.product(TARGETS, ["gcc", "clang"])
        self.expect_right([(target, cc, OBJECTS, ["-O2"]) for target, cc in choices], 0.05)

    def test_so_is_longjmp_and_endless_loops_are_right(self):
        choices = itertools.product(TARGETS, ["gcc", "clang"])
        flags = ["-O2", "-DLEAVE", "-funwind-tables"]
        self.expect_right([(target, cc, VARIED, flags) for target, cc in choices], 0.02)

    def test_it_is_right_however_the_program_is_built(self):
        cases = [
            (THUMB, "gcc", "-O2 -funwind-tables -fstack-protector-all"),
            (THUMB, "gcc", "-O3 -static -fno-pie -fstack-clash-protection"),
            (THUMB, "gcc", "-O2 -g"),
            (ARM, "clang", "-O2 -g"),
            (THUMB, "clang", "-Oz -funwind-tables -fstack-protector-all"),
            (ARM, "gcc", "-O1 -funwind-tables -no-pie -fno-pie -fno-omit-frame-pointer"),
            (ARM, "clang", "-O3 -funwind-tables -no-pie -fno-pie"),
            (AARCH64, "clang", "-Oz -mno-outline"),
            (AARCH64, "gcc", "-O2 -static -mbranch-protection=standard"),
        ]
        self.expect_right([(target, cc, VARIED, flags.split()) for target, cc, flags in cases])

    def test_old_frames_and_aarch64_without_tables_are_rarely_short_and_never_wrong(self):
        without_tables = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
        cases = [
            (ARM, "gcc", "-Os -mapcs-frame"),
            (AARCH64, "gcc", f"-O2 {without_tables}"),
            (AARCH64, "clang", f"-O2 {without_tables} -fstack-protector-all"),
        ]
        cases = [(target, cc, VARIED, flags.split()) for target, cc, flags in cases]
        self.expect_right(cases, 0.005)

    def test_the_dynamic_linker_libc_and_libm_are_right(self):
        flags = ["-O2", "--from-start"]
        self.expect_right([(target, "gcc", SHAPES, flags) for target in (THUMB, AARCH64)])


if __name__ == "__main__":
    unittest.main()
