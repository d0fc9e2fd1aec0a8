"""Prints the profiler's rows of the speed table: run.py BUILD_DIR

interrupted.c says how the cost is measured. What a signal costs drifts by whole points, so the
three programs take turns on one processor. The time of `record` and its program, which
drains the samples on another, counts as if it too were taken from the program.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS = 60

Command = list[str | Path]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True)


def cost(command: Command) -> tuple[float, float]:
    """Percent of the run time, and peak megabytes."""
    stolen, parent, kilobytes = map(float, run(*command).stdout.split())
    return 100 * (stolen + parent), kilobytes / 1024


def verdict(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}, missed"


def print_cost(record: Command, program: Path) -> None:
    clock = "perf" if "perf task clock" in run(*record, program, "0.1", "1").stderr else "timer"
    processor = str(max(os.sched_getaffinity(0)))
    pinned: Command = ["taskset", "-c", processor, program, str(SECONDS), "1000"]
    commands = [[*record, *pinned, "0"], [*pinned, "1", clock], [*pinned, "2"]]
    with ThreadPoolExecutor(len(commands)) as pool:
        ours, empty, alone = pool.map(cost, commands)
    points, added = ours[0] - empty[0], ours[1] - alone[1]
    print(f"| `record` at 999 Hz ({clock} clock), share of run time | {ours[0] - alone[0]:.2f}% "
          f"| {empty[0] - alone[0]:.2f}% (empty handler) | {points:+.2f} points "
          f"| {verdict('+0.5', points <= 0.5)} |")
    print(f"| the program's peak memory | {ours[1]:.1f} MB | {alone[1]:.1f} MB (alone) "
          f"| {added:+.1f} MB | {verdict('+16', added < 16)} |")


def print_growth(record: Command, program: Path) -> None:
    """The report's memory follows the number of distinct stacks, so both runs meet the same ten."""
    short, long = (int(run("time", "-f", "%M", *record, "-F10000", program, seconds, "10")
                       .stderr.split()[-1]) / 1024 for seconds in ("5", "50"))
    print(f"| peak memory of `record` and its program, 500,000 samples | {long:.1f} MB "
          f"| {short:.1f} MB (50,000 samples) | {long / short:.2f} "
          f"| {verdict('bounded: 1.1', long / short <= 1.1)} |")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    program = build / "bench/record/record_interrupted"
    with tempfile.TemporaryDirectory() as folder:
        record: Command = [build / "bin/framewright", "record", "-o", f"{folder}/out.html"]
        print_cost(record, program)
        print_growth(record, program)


main()
