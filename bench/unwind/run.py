"""Prints the unwinder's rows of the speed table: run.py BUILD_DIR

Times are those of one walk. Each benchmark fails unless its two walkers find the same frames.
"""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parents[2]

Times = tuple[float, float]  # ours and the peer's, in nanoseconds

# The benchmark's name, the work, the peer, and the highest ratio that meets the target.
ROWS: list[tuple[str, str, str, float | None]] = [
    ("varied32", "stacks varied over 5,000 functions, 32 deep", "`unw_backtrace`", 0.6),
    ("varied128", "stacks varied over 5,000 functions, 128 deep", "`unw_backtrace`", 0.6),
    ("repeated", "one stack repeated, 32 deep", "`unw_backtrace`", 0.5),
    ("malloc", "the stack of `cc1` at each `malloc`", "`unw_backtrace`", 0.6),
    ("empty", "empty cache, 32 deep", "glibc `backtrace`", 0.6),
    ("first", "first call in a process, 32 deep", "LLVM libunwind", 1.0),
    ("threads", "two threads at once, the slower", "alone", 1.1),
    ("loaded", "varied stacks in a `dlopen`ed library, 32 deep", "`unw_backtrace`", None),
    ("cursor", "cursor steps on varied stacks, 32 deep", "`unw_step`", None),
]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def named_times(*command: str | Path) -> dict[str, Times]:
    lines = map(str.split, output(*command).splitlines())
    return {name: (float(ours), float(peer)) for name, ours, peer in lines}


def first_call(folder: Path) -> Times:
    program = folder / "unwind_first"
    runs = [(float(output(program, "ours")), float(output(program, "peer"))) for _ in range(201)]
    return median(ours for ours, _ in runs), median(peer for _, peer in runs)


def at_malloc(folder: Path) -> Times:
    """Each walker has a compilation of its own, so it starts cold and pays for its misses."""
    compiler = output("gcc", "-print-prog-name=cc1").strip()
    source = output("gcc", "-E", f"-I{SOURCE}/include", f"-I{SOURCE}/src", "-D_GNU_SOURCE",
                    SOURCE / "src/tables/expression.c")

    def mean_time(walker: str) -> float:
        preload = {"LD_PRELOAD": str(folder / "libunwind_at_malloc.so"), "WALKER": walker}
        result = subprocess.run([compiler, "-quiet", "-fpreprocessed", "-O2", "-o", os.devnull],
                                input=source, env=os.environ | preload, capture_output=True,
                                text=True)
        if result.returncode != 0:
            sys.exit(result.stderr)
        return float(result.stderr.split()[-1])

    mean_time("both")
    runs = [[mean_time(walker) for walker in ("ours", "peer", "none")] for _ in range(9)]
    ours, peer, clock = map(median, zip(*runs))
    return ours - clock, peer - clock


def duration(nanoseconds: float) -> str:
    return f"{nanoseconds:.0f} ns" if nanoseconds < 1000 else f"{nanoseconds / 1000:.2f} µs"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve() / "bench/unwind"
    times = named_times(folder / "unwind_warm", folder / "libunwind_loaded.so")
    times |= named_times(folder / "unwind_cold")
    times |= {"first": first_call(folder), "malloc": at_malloc(folder)}
    for name, work, peer_name, target in ROWS:
        ours, peer = times[name]
        ratio = ours / peer
        verdict = "none" if target is None else f"{target}{'' if ratio <= target else ', missed'}"
        print(f"| {work} | {duration(ours)} | {duration(peer)} ({peer_name}) | {ratio:.2f} "
              f"| {verdict} |")


main()
