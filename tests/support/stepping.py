"""Runs a program one instruction at a time, and compares walks with a shadow stack."""

from pathlib import Path

from harness import SOURCE, WITH_CORE, Case, run, tool

HERE = SOURCE / "tests/unwind/stepping"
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


class SteppingCase(Case):
    excused = 0

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.inside = [
            cls.build(f"{file.stem}.o", "-O2", "-c", file, WITH_CORE[0]) for file in INSIDE
        ]

    def build_stepped(self, *arguments, compiler="gcc"):
        wrapped = [*self.inside, "-Wl,--wrap=main", *WITH_CORE, "-lm"]
        return self.build("stepped", *arguments, *wrapped, compiler=compiler)

    def expect_right(self, *command, max_excused=600, **options):
        steps, count, complaints = read_report(run(*command, **options).stdout)
        unknown = [
            f"{kind} in {name} at {place}"
            for (name, kind), place in complaints.items()
            if kind not in KNOWN.get(name, ())
        ]
        self.assertFalse(unknown)
        self.assertGreater(steps, 10_000)
        self.assertLess(count, max_excused)
        self.excused += count
        return steps
