"""Prints the rows of the speed table for generated code: run.py BUILD_DIR [PART...]

Every measurement is a fresh process, and those that are compared take turns. The parts are
publish, throw, walk, gdb, and peer, which takes minutes.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Callable

SIZES = [1_000, 100_000]
UNWINDERS = {"libgcc": "libgcc", "llvm": "LLVM"}

Arguments = tuple[str | int, ...]


def measure(rounds: int, *commands: Arguments,
            choose: Callable[[tuple[float, ...]], float] = median) -> list[list[float]]:
    """For each command, the chosen value of each figure that it prints."""
    results: list[list[list[float]]] = [[] for _ in commands]
    for _ in range(rounds):
        for (program, *arguments), runs in zip(commands, results):
            command = [f"{FOLDER}/jit_{program}", *map(str, arguments)]
            runs.append(list(map(float, subprocess.check_output(command).split())))
    return [[choose(figure) for figure in zip(*runs)] for runs in results]


def shown(nanoseconds: float) -> str:
    for unit, size in ("s", 1e9), ("ms", 1e6), ("µs", 1e3):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.0f} ns"


def print_row(work: str, ours: float, peer: float, peer_name: str, limit: float | None) -> None:
    target = "" if limit is None else f"{limit}" if ours / peer <= limit else f"{limit}, missed"
    ratio = f"{ours / peer:.2f}" if ours / peer >= 0.1 else f"{ours / peer:.2g}"
    print(f"| {work} | {shown(ours)} | {shown(peer)} ({peer_name}) | {ratio} | {target} |",
          flush=True)


def publish() -> None:
    for order, words in ("oldest", "oldest first"), ("shuffled", "in random order"):
        few, many = measure(21, *(("publish", "ours", size, order) for size in SIZES))
        print_row(f"publish, and retire {words}, 100,000 functions", many[0], few[0],
                  "ours, 1,000", 1.5)
    print(f"| bookkeeping for a function | {many[2]:.0f} bytes | | "
          f"| {'200' if many[2] < 200 else '200, missed'} |")
    print(f"| allocate and write a small function | {shown(many[1])} | | | |")


def throw() -> None:
    for unwinder, name in UNWINDERS.items():
        program = f"throw_{unwinder}"
        for size in SIZES:
            place = f"{size:,} functions, {name}"
            [ours], [native] = measure(41, (program, "ours", size, "first"),
                                       (program, "ours", size, "first-native"))
            print_row(f"first throw, {place}", ours, native, "native", 1.3)
            later, pads, alone = measure(5, (program, "ours", size, "later"),
                                         (program, "ours", size, "pads"),
                                         (program, unwinder, 0, "later"), choose=min)
            print_row(f"later throws, {place}", later[0], later[1], "native", 1.3)
            print_row(f"with landing pads, {place}", pads[0], pads[1], "native", 1.3)
            print_row(f"throws elsewhere, {place}", later[1], alone[1], "no JIT", 1.1)
        [two] = measure(3, (program, "ours", SIZES[-1], "threads"))
        print_row(f"two throwing threads, {place}", two[0], two[1], "native", None)


def walk() -> None:
    for way, size, words in [*(("ours", size, "") for size in SIZES),
                             ("elsewhere", SIZES[0], " elsewhere")]:
        [times] = measure(3, ("throw_libgcc", way, size, "walk"), choose=min)
        print_row(f"walk through 50 of {size:,} functions{words}", times[0], times[1], "native",
                  None if words else 1.5)


def time_gdb(count: int) -> float:
    with subprocess.Popen([FOLDER / "jit_waiting", str(count)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as child:
        assert child.stdout and child.stdout.readline()
        start = time.perf_counter_ns()
        output = subprocess.run(["gdb", "-nx", "-batch", "-p", str(child.pid), "-ex", "bt"],
                                env=os.environ | {"DEBUGINFOD_URLS": ""}, capture_output=True,
                                text=True, check=True).stdout
        assert " main " in output and (count == 0 or f"function_{count - 1} ()" in output), output
        return time.perf_counter_ns() - start


def gdb() -> None:
    many, none = map(median, zip(*((time_gdb(10_000), time_gdb(0)) for _ in range(5))))
    print_row("gdb attaches to 10,000 functions and prints `bt`", many, none, "none", 3)


def peer() -> None:
    name = "`__register_frame`"
    for size in SIZES:
        rounds = 5 if size == SIZES[0] else 1
        ours, outside, theirs = measure(
            rounds, *(("publish", way, size, "oldest") for way in ("ours", "elsewhere", "libgcc")))
        print_row(f"publish and retire, {size:,} functions", ours[0], theirs[0], name,
                  0.01 if size == SIZES[-1] else None)
        print_row("the same, outside our range", outside[0], theirs[0], name, None)
        for unwinder, title in UNWINDERS.items():
            ways = "elsewhere", unwinder
            outside, theirs = measure(
                rounds, *((f"throw_{unwinder}", way, size, "later") for way in ways))
            place = f"outside our range, {size:,} functions, {title}"
            for work, index in ("first throw", 2), ("later throws", 0), ("native throws", 1):
                print_row(f"{work}, code {place}", outside[index], theirs[index], name, None)


if len(sys.argv) < 2:
    sys.exit(__doc__)
FOLDER = Path(sys.argv[1]).resolve() / "bench/jit"
for part in publish, throw, walk, gdb, peer:
    if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
        part()
