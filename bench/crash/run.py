"""Prints the rows of the speed table for crash reports and stacks: run.py BUILD_DIR"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

ROUNDS = 9
WORKS = "the raw report", "`stack` on a process", "`stack` on a core"
GDB = ["gdb", "-nx", "-batch", "-ex", "thread apply all bt"]

Command = Sequence[object]
Measure = Callable[[], float]


def shown(seconds: float) -> str:
    unit, size = next((pair for pair in [("s", 1), ("ms", 1e-3)] if seconds >= pair[1]),
                      ("ns", 1e-9))
    return f"{seconds / size:.3g} {unit}"


def print_row(work: str, ours: float, peer: float, peer_name: str, limit: float | None) -> None:
    target = "" if limit is None else f"{limit}" if ours / peer <= limit else f"{limit}, missed"
    print(f"| {work} | {shown(ours)} | {shown(peer)} ({peer_name}) | {ours / peer:.2g} "
          f"| {target} |", flush=True)


def timed(command: Command, threads: int) -> Measure:
    """The command must show each worker."""

    def measure() -> float:
        began = time.perf_counter()
        result = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
        elapsed = time.perf_counter() - began
        if len(re.findall(r"\bstart_thread\b", result.stdout)) < threads - 1:
            sys.exit(f"{command[0]} has not shown every thread")
        return elapsed

    return measure


def in_turns(*measures: Measure) -> list[float]:
    return [median(each) for each in zip(*([take() for take in measures] for _ in range(ROUNDS)))]


def calls(build: Path) -> None:
    lines = subprocess.check_output([build / "bench/crash/crash_calls"], text=True).splitlines()
    empty, phase, jump, protected = (median(map(float, column)) / 1e9
                                     for column in zip(*map(str.split, lines)))
    print_row("entering and leaving a phase", phase, empty, "an empty call", 4)
    print_row("a protected call of an empty function", protected, jump, "`_setjmp`", 4)


class Subject:
    def __init__(self, build: Path, folder: str, threads: int, megabytes: int) -> None:
        self.stack = [build / "bin/framewright", "stack"]
        self.program = build / "bench/crash/crash_threads"
        self.folder, self.threads = Path(tempfile.mkdtemp(dir=folder)), threads
        self.process = subprocess.Popen([self.program, str(threads), str(megabytes)], text=True,
                                        cwd=self.folder, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.read_line()

    def read_line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline()

    def report(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(self.read_line())

    def compare(self, what: str, *commands: Command) -> float:
        ours, elfutils, gdb = in_turns(*(timed(each, self.threads) for each in commands))
        print_row(f"`stack` on {what}", ours, elfutils, "`eu-stack -i -s`", 0.5)
        print_row("the same", ours, gdb, "gdb", 0.1)
        return ours

    def dump(self) -> Path:
        self.process.communicate()
        return next(self.folder.glob("core*"), None) or sys.exit(
            "no core file: `sysctl kernel.core_pattern=core` allows one")

    def beside_peers(self) -> list[float]:
        pid = self.process.pid
        report, peer = in_turns(self.report, timed(["eu-stack", "-p", pid], self.threads))
        print_row("the raw report", report, peer, "`eu-stack`", 1.0)
        live = self.compare("a process", [*self.stack, pid], ["eu-stack", "-i", "-s", "-p", pid],
                            [*GDB, "-p", pid])
        core = self.dump()
        return [report, live,
                self.compare("a core", [*self.stack, "--core", core],
                             ["eu-stack", "-i", "-s", "--core", core, "-e", self.program],
                             [*GDB, self.program, core])]

    def alone(self) -> list[float]:
        live = in_turns(self.report, timed([*self.stack, self.process.pid], self.threads))
        return live + in_turns(timed([*self.stack, "--core", self.dump()], self.threads))

    def peak_on_core(self) -> tuple[float, float]:
        """Megabytes of memory, and of the core."""
        core = self.dump()
        result = subprocess.run(["time", "-f", "%M", *map(str, self.stack), "--core", core],
                                check=True, capture_output=True)
        return int(result.stderr.split()[-1]) / 1024, core.stat().st_size / 2**20


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    calls(build)
    with tempfile.TemporaryDirectory() as folder:
        few = Subject(build, folder, 100, 1).beside_peers()
        many = Subject(build, folder, 1000, 1).alone()
        for work, ours, before in zip(WORKS, many, few):
            print_row(f"{work}, 1,000 threads", ours, before, "ours, 100", None)
        small, large = (Subject(build, folder, 100, size).peak_on_core() for size in (1, 2000))
    ratio = large[0] / small[0]
    print(f"| peak memory on a core of {large[1]:,.0f} MB | {large[0]:.1f} MB "
          f"| {small[0]:.1f} MB (a core of {small[1]:.0f} MB) | {ratio:.2f} "
          f"| bounded: 1.1{'' if ratio <= 1.1 else ', missed'} |")


main()
