"""Compares walks with a shadow stack at every instruction of real programs."""

import unittest
from pathlib import Path

from harness import WITH_CORE, Case, run, tool

HERE = Path(__file__).parent / "stepping"
INSIDE = [HERE / "from_inside.c", HERE / "shadow.c"]

# The system's functions in which its table does not describe the stack that the calls built.
# docs/unwinding.md explains each.
KNOWN = {
    "__longjmp": ["wrong"],
    "clone3": ["short"],
    "_Unwind_RaiseException": ["wrong"],
    "_Unwind_Resume": ["wrong"],
    "libgcc_s.so.1": ["wrong", "register"],  # uw_install_context_1, whose name is stripped
}


def locate(address, mappings):
    """The file that holds an address, and the address as that file has it."""
    for start, end, path in mappings:
        if start <= address < end and path.startswith("/"):
            with open(path, "rb") as file:
                is_fixed = file.read(17)[16] == 2  # ET_EXEC
            base = 0 if is_fixed else min(low for low, _, other in mappings if other == path)
            return path, hex(address - base)
    return "/dev/null", hex(address)


def read_report(text):
    """The numbers of steps and complaints, and the first place of each kind in each function."""
    rows = [line.split() for line in text.splitlines()]
    mappings = [
        (*(int(end, 16) for end in row[1].split("-")), row[-1]) for row in rows if row[0] == "map"
    ]
    complaints = sorted((int(row[2], 16), row[1]) for row in rows if row[0] == "complaint")
    places = [" ".join(locate(address, mappings)) for address, _ in complaints]
    queries = "".join(f"{place}\n" for place in places)
    names = run(tool("llvm-symbolizer-19"), "--no-inlines", input=queries, status=None).stdout
    first = {}
    for (_, kind), place, name in zip(complaints, places, names.split("\n")[::3]):
        first.setdefault((Path(place.split()[0]).name if name == "??" else name, kind), place)
    steps = next(int(row[1]) for row in rows if row[0] == "steps")
    return steps, sum(int(row[3]) for row in rows if row[0] == "complaint"), first


class Stepping(Case):
    excused = 0

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = cls.build("library.so", "-O2", "-shared", "-fPIC", HERE / "library.c")
        cls.inside = [
            cls.build(f"{file.stem}.o", "-O2", "-c", file, WITH_CORE[0]) for file in INSIDE
        ]
        cls.tracer = cls.build("tracer", "-O2", HERE / "from_outside.c", cls.inside[1], *WITH_CORE)

    def expect_right(self, *command):
        steps, count, complaints = read_report(run(*command).stdout)
        unknown = [
            f"{kind} in {name} at {place}"
            for (name, kind), place in complaints.items()
            if kind not in KNOWN.get(name, ())
        ]
        self.assertFalse(unknown)
        self.assertGreater(steps, 10_000)
        self.assertLess(count, 1500)
        self.excused += count
        return steps

    def step_from_inside(self, compiler, source, flags):
        wrapped = [*self.inside, "-Wl,--wrap=main", *WITH_CORE, "-lm"]
        program = self.build("stepped", *flags, HERE / source, *wrapped, compiler=compiler)
        is_static = any("-static" in flag for flag in flags)
        return self.expect_right(program, *([] if is_static else [self.library]))

    def test_a_handlers_walks_are_right_at_a_million_instructions(self):
        programs = [("gcc", "shapes.c"), ("clang-19", "shapes.c")]
        programs += [("g++", "objects.cc"), ("clang++-19", "objects.cc")]
        steps = 0
        for compiler, source in programs:
            for level in "-O0", "-O2":
                for pointer in "-fomit-frame-pointer", "-fno-omit-frame-pointer":
                    with self.subTest(compiler=compiler, level=level, pointer=pointer):
                        steps += self.step_from_inside(compiler, source, [level, pointer])
        print(f"{steps} instructions, {self.excused} of them in known places")
        self.assertGreater(steps, 1_000_000)

    def test_they_are_right_however_the_program_is_built(self):
        cases = [
            ("gcc", "shapes.c", "-O2 -static"),
            ("gcc", "shapes.c", "-O2 -static-pie"),
            ("gcc", "shapes.c", "-Os -no-pie -fno-pie"),
            ("gcc", "shapes.c", "-O3 -fcf-protection -Wl,-z,ibtplt -fstack-clash-protection"),
            ("gcc", "shapes.c", "-O2 -Wl,--no-eh-frame-hdr"),
            ("gcc", "shapes.c", "-O2 -Wl,--no-ld-generated-unwind-info"),
            ("gcc", "shapes.c", "-O2 -g -fno-asynchronous-unwind-tables"),
            ("gcc", "shapes.c", "-O2 -fno-dwarf2-cfi-asm -fstack-protector-all"),
            ("clang-19", "shapes.c", "-O2 -g -fno-asynchronous-unwind-tables"),
            ("clang-19", "shapes.c", "-O2 -fuse-ld=lld"),
            ("clang-19", "shapes.c", "-Oz -fuse-ld=lld -fstack-clash-protection"),
        ]
        for compiler, source, flags in cases:
            with self.subTest(compiler=compiler, flags=flags):
                self.step_from_inside(compiler, source, flags.split())

    def test_a_target_is_right_from_its_first_instruction_through_signals_and_threads(self):
        for flags in [], ["-static"]:
            with self.subTest(flags=flags):
                program = self.build("transfers", "-O2", *flags, HERE / "transfers.c", "-pthread")
                self.expect_right(self.tracer, program)


if __name__ == "__main__":
    unittest.main()
