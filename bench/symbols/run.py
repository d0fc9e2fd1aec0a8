"""Prints the symbolizer's rows of the speed table: run.py BUILD_DIR

Both programs answer the same random addresses of libc's code, with inlined calls, on a pipe.
"""

import random
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

ADDRESSES = 100_000
ROUNDS = 7


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def questions(library: str) -> bytes:
    text = re.findall(r" \.text +\w+ +(\w+) \w+ (\w+)", output("readelf", "-SW", library))[0]
    start, size = int(text[0], 16), int(text[1], 16)
    chosen = random.Random(1).sample(range(start, start + size), ADDRESSES)
    return "".join(f"{address:#x}\n" for address in chosen).encode()


def measure(command: list[str], lines: bytes) -> tuple[float, float, int]:
    """Elapsed seconds, peak megabytes, and how many frames have a line."""
    began = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *command], input=lines, capture_output=True,
                            check=True)
    elapsed = time.perf_counter() - began
    return elapsed, int(result.stderr) / 1024, len(re.findall(rb":[1-9]\d*:\d+\n", result.stdout))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    library = output("gcc", "-print-file-name=libc.so.6").strip()
    lines = questions(library)
    commands = [[str(Path(sys.argv[1]) / "bin/framewright"), "symbolize"], ["llvm-symbolizer-19"]]
    rounds = [[measure([*words, "-e", library], lines) for words in commands]
              for _ in range(ROUNDS)]
    ours, peer = ([median(column) for column in zip(*runs)] for runs in zip(*rounds))
    if ours[2] != peer[2] or ours[2] < ADDRESSES / 2:
        sys.exit(f"{ours[2]} and {peer[2]} frames have a line; is libc6-dbg installed?")
    rows = [("100,000 addresses in libc", "{:.2f} s", 1 / 3), ("its peak memory", "{:.0f} MB", 1.0)]
    for (work, unit, target), mine, theirs in zip(rows, ours, peer):
        print(
            f"| {work} | {unit.format(mine)} | {unit.format(theirs)} (`llvm-symbolizer`) "
            f"| {mine / theirs:.2f} | {target:.2}{'' if mine / theirs <= target else ', missed'} |")


main()
