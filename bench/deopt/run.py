"""Prints the rows of the speed table for deoptimization: run.py BUILD_DIR"""

import subprocess
import sys
from collections import defaultdict
from statistics import median

TIMES = {
    "exit": ("an exit with 16 values in 3 frames, and back", "a throw through 3 frames", 0.2),
    "values": ("a value, among 1,600", "among 160", 1.1),
    "items": ("a work item that exits, among 1,000,000", "among 100,000", 1.1),
}
SIZES = {
    "shared": "states of 20 exits in one inlined call",
    "distinct": "the same, with no frame in common",
}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    runs: dict[str, list[list[float]]] = defaultdict(list)
    for line in subprocess.check_output([f"{sys.argv[1]}/bench/deopt/deopt_bench"],
                                        text=True).splitlines():
        name, *figures = line.split()
        runs[name].append([float(each) for each in figures])
    for name, (work, peer_name, limit) in TIMES.items():
        ours, peer = (median(column) for column in zip(*runs[name]))
        print(f"| {work} | {ours:,.1f} ns | {peer:,.1f} ns ({peer_name}) | {ours / peer:.2f} "
              f"| {limit}{'' if ours / peer <= limit else ', missed'} |")
    for name, work in SIZES.items():
        [[size]] = runs[name]
        print(f"| {work} | {size:.2f} bytes a value | | | 3{'' if size < 3 else ', missed'} |")


main()
