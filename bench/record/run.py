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
from statistics import median

ROUNDS = 3
SECONDS = 15


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True)


def cost(command: list[str | Path]) -> tuple[float, float]:
    """Percent of the run time, and peak megabytes."""
    stolen, parent, kilobytes = map(float, run(*command).stdout.split())
    return 100 * (stolen + parent), kilobytes / 1024


def verdict(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}, missed"


def print_cost(record: list[str | Path], program: Path) -> None:
    clock = "perf" if "perf task clock" in run(*record, program, "0.1").stderr else "timer"
    alone_command: list[str | Path] = ["taskset", "-c", str(max(os.sched_getaffinity(0))), program,
                                       str(SECONDS)]
    commands = [record + alone_command, [*alone_command, clock], alone_command]
    with ThreadPoolExecutor(len(commands)) as pool:
        rounds = [list(pool.map(cost, commands)) for _ in range(ROUNDS)]
    ours, empty, alone = ([median(column) for column in zip(*runs)] for runs in zip(*rounds))
    points, added = ours[0] - empty[0], ours[1] - alone[1]
    print(f"| `record` at 999 Hz ({clock} clock), share of run time | {ours[0] - alone[0]:.2f}% "
          f"| {empty[0] - alone[0]:.2f}% (empty handler) | {points:+.2f} points "
          f"| {verdict('+0.5', points <= 0.5)} |")
    print(f"| the program's peak memory | {ours[1]:.1f} MB | {alone[1]:.1f} MB (alone) "
          f"| {added:+.1f} MB | {verdict('+16', added < 16)} |")


def print_growth(record: list[str | Path], program: Path) -> None:
    """At 10 kHz, so that the shorter run has already met each of the program's stacks."""
    short, long = (int(run("time", "-f", "%M", *record, "-F10000", program, seconds)
                       .stderr.split()[-1]) / 1024 for seconds in ("3", "30"))
    print(f"| peak memory of `record` and the program, 300,000 samples | {long:.1f} MB "
          f"| {short:.1f} MB (30,000 samples) | {long / short:.2f} "
          f"| {verdict('1.1', long / short <= 1.1)} |")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        record: list[str | Path] = [build / "bin/framewright", "record", "-o", f"{folder}/out.html"]
        print_cost(record, build / "bench/record/record_interrupted")
        print_growth(record, build / "bench/record/record_interrupted")


main()
