"""Prints the profiler's rows of the speed table: run.py BUILD_DIR

interrupted.c says how the cost is measured. What a signal costs drifts by whole points, so the
three programs run at once and take turns on one processor. The time of `record` itself, which
drains the samples on another, counts as if it too were taken from the program.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS = 45

Command = list[str | Path]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True)


def cost(command: Command) -> tuple[float, float]:
    """Percent of the run time, and peak megabytes."""
    stolen, parent, kilobytes = map(float, run(*command).stdout.split())
    return 100 * (stolen + parent), kilobytes / 1024


def verdict(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}, missed"


def print_cost(record: Command, program: Path, kilobytes: int, work: str) -> tuple[float, float]:
    """Returns the program's peak megabytes with and without `record`."""
    clock = "perf" if "perf task clock" in run(*record, program, "0.1", "1").stderr else "timer"
    processor = str(max(os.sched_getaffinity(0)))
    pinned: Command = ["taskset", "-c", processor, program, str(SECONDS), str(kilobytes)]
    with ThreadPoolExecutor(3) as pool:
        ours, empty, alone = pool.map(cost, [record + pinned, [*pinned, clock], pinned])
    points = ours[0] - empty[0]
    print(f"| `record` at 999 Hz ({clock} clock), {work} | {ours[0] - alone[0]:.2f}% "
          f"| {empty[0] - alone[0]:.2f}% (empty handler) | {points:+.2f} points "
          f"| {verdict('+0.5', points <= 0.5)} |")
    return ours[1], alone[1]


def print_growth(record: Command, program: Path) -> None:
    """At 10 kHz, so that the shorter run has already met each of the program's stacks."""
    short, long = (int(run("time", "-f", "%M", *record, "-F10000", program, seconds, "1")
                       .stderr.split()[-1]) / 1024 for seconds in ("5", "50"))
    print(f"| peak memory of `record` itself, 500,000 samples | {long:.1f} MB "
          f"| {short:.1f} MB (50,000 samples) | {long / short:.2f} "
          f"| {verdict('bounded: 1.1', long / short <= 1.1)} |")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    program = build / "bench/record/record_interrupted"
    with tempfile.TemporaryDirectory() as folder:
        record: Command = [build / "bin/framewright", "record", "-o", f"{folder}/out.html"]
        print_cost(record, program, 256, "a program with 256 KB of data")
        ours, alone = print_cost(record, program, 16384, "a program that sweeps 16 MB")
        print(f"| that program's peak memory | {ours:.1f} MB | {alone:.1f} MB (alone) "
              f"| {ours - alone:+.1f} MB | {verdict('+16', ours - alone < 16)} |")
        print_growth(record, program)


main()
