"""`framewright symbolize` beside llvm-symbolizer. docs/symbols.md explains each difference."""

import json
import random
import unittest
from pathlib import Path

from binaries import section_of
from cross import TARGETS
from harness import PROGRAM, Case, run, system_file, tool

HERE = Path(__file__).parent


def code_addresses(path, count):
    start, _, size = section_of(path, ".text")
    chosen = random.Random(1).sample(range(start, start + size), min(count, size))
    return "".join(f"{address:#x}\n" for address in chosen)


def ask_both(*arguments, **options):
    commands = [PROGRAM, "symbolize"], [tool("llvm-symbolizer-19")]
    return [run(*command, *arguments, **options).stdout for command in commands]


def frame_pairs(path, count, *options):
    outputs = ask_both("--output-style=JSON", "-e", path, *options,
                       input=code_addresses(path, count))
    for ours, theirs in zip(*(map(json.loads, text.splitlines()) for text in outputs), strict=True):
        for pair in zip(ours["Symbol"], theirs["Symbol"], strict=True):
            yield ours["Address"], *pair


def is_explained(field, ours, theirs):
    """LLVM misses a file given as an implicit constant, and the symbols of a debug file."""
    if (field, theirs[field]) == ("StartAddress", "0x0"):  # to us, 0 is no address
        return True
    if (ours["FunctionName"], theirs["FileName"]) == ("", "crtstuff.c"):  # padding after an FDE
        return True
    return theirs[field] == "" and (field == "StartFileName" or theirs["FunctionName"] == "")


class Agreement(Case):
    def expect_same_frames(self, path, count=5000):
        pairs = list(frame_pairs(path, count, "--no-demangle"))
        different = [
            (address, field, ours[field], theirs[field])
            for address, ours, theirs in pairs
            for field in theirs
            if ours[field] != theirs[field] and not is_explained(field, ours, theirs)
        ]
        self.assertEqual(different[:5], [])
        self.assertGreater(sum(ours["Line"] > 0 for _, ours, _ in pairs), len(pairs) * 0.8)

    def test_libc(self):
        self.expect_same_frames(system_file("libc.so.6"), 50_000)

    def test_cxx_from_both_compilers(self):
        for compiler in "g++", "clang++-19":
            for flags in "-O0 -g", "-O2 -gdwarf-4", "-O2 -gdwarf-5 -gz", "-O2 -g -gsplit-dwarf":
                with self.subTest(compiler=compiler, flags=flags):
                    arguments = [*flags.split(), HERE / "program.cc"]
                    self.expect_same_frames(self.build("program", *arguments, compiler=compiler))

    def test_files_for_arm_and_aarch64(self):
        for target in TARGETS:
            for compiler in "gcc", "clang":
                with self.subTest(target=target.name, compiler=compiler):
                    program = self.folder / "foreign"
                    target.compile(compiler, HERE / "program.cc", "-O2", "-g", "-o", program)
                    self.expect_same_frames(program, 2000)

    def test_demangled_names(self):
        program = self.build("program", "-O2", "-g", HERE / "program.cc", compiler="g++")
        names = {(a["FunctionName"], b["FunctionName"]) for _, a, b in frame_pairs(program, 5000)}
        self.assertGreater(len(names), 100)
        different = [
            (ours, theirs)
            for ours, theirs in names
            if ours.replace("operator< <", "operator<<") != theirs and not theirs.startswith("_Z")
        ]
        self.assertEqual(different, [])

    def test_every_style_prints_the_same_text(self):
        program = self.build("small", "-O2", "-gdwarf-4", HERE / "small.c")
        # With --functions=none LLVM omits the file that a symbol table names: those are left out.
        known = {address for address, _, theirs in frame_pairs(program, 500) if theirs["Line"]}
        addresses = "\n".join([*sorted(known), "0\n"])
        styles = ["", "-p", "-a", "-pas", "--no-inlines", "--functions=none", "--inlining=false -p"]
        for layout in "LLVM", "GNU", "JSON":
            for style in styles:
                with self.subTest(layout=layout, style=style):
                    arguments = [f"--output-style={layout}", *style.split(), "--obj", program]
                    self.assertEqual(*ask_both(*arguments, input=addresses))
                    answers = ask_both(*arguments, *addresses.split()[:3])
                    self.assertEqual(*map(json.loads if layout == "JSON" else str, answers))

    def test_a_line_may_name_its_file(self):
        program = self.build("with space", "-O2", "-gdwarf-4", HERE / "small.c")
        lines = [f'CODE "{program}" {address}\n' for address in code_addresses(program, 20).split()]
        self.assertEqual(*ask_both(input="".join(lines)))

    def test_an_object_file(self):
        compiled = self.build("small.o", "-c", "-O1", "-gdwarf-4", HERE / "small.c")
        self.expect_same_frames(compiled)
        self.assertEqual(*map(json.loads, ask_both("--no-inlines", "--output-style=JSON", "-e", compiled, "0x20")))


if __name__ == "__main__":
    unittest.main()
