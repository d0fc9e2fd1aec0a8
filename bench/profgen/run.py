"""Prints profgen's rows of the speed table: run.py BUILD_DIR [small|sqlite|growth|opt]...

Both programs turn the same recorded run into the default, extended binary profile.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/support"))
from subjects import HERE, KINDS, call, compile_subject, record, sqlite

MEGABYTE = 1_000_000
LEAST_SIZE = 100 * MEGABYTE
SQLITE_WORK = ["--memdb", "--size", "10"]
SQLITE_PERIOD = 13000


def measure(command: Sequence[object]) -> tuple[float, float]:
    """Elapsed seconds and peak megabytes."""
    began = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *map(str, command)], capture_output=True,
                            check=True)
    return time.perf_counter() - began, int(result.stderr.split()[-1]) / 1024


def as_text(profile: Path) -> list[bytes]:
    command = ["llvm-profdata-19", "merge", "--sample", "--text", str(profile), "-o", "-"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()


def mode_name(kind: str, stacks: bool) -> str:
    return f"{kind}, {'contexts' if stacks else 'flat'}"


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.capture = folder / "capture"
        self.ours = [build / "bin/framewright", "profgen"]

    def compare(self, work: str, program: Path, *flags: str, rounds: int = 5) -> None:
        size = self.capture.stat().st_size
        if size < LEAST_SIZE:
            sys.exit(f"{work}: the capture has only {size} bytes")
        outputs = [self.folder / "ours", self.folder / "peer"]
        commands = [[*words, "--binary", program, "--perfscript", self.capture, *flags, "-o", out]
                    for words, out in zip((self.ours, ["llvm-profgen-19"]), outputs)]
        runs = [[measure(command) for command in commands] for _ in range(rounds)]
        ours, peer = ([median(column) for column in zip(*each)] for each in zip(*runs))
        is_met = ours[0] <= peer[0] / 10 and ours[1] <= peer[1]
        remark = "" if as_text(outputs[0]) == as_text(outputs[1]) else ", profiles differ"
        print(f"| {work}, {size / MEGABYTE:.0f} MB | {ours[0]:.3f} s, {ours[1]:.0f} MB "
              f"| {peer[0]:.2f} s, {peer[1]:.0f} MB (`llvm-profgen`) "
              f"| {ours[0] / peer[0]:.3f}, {ours[1] / peer[1]:.2f} "
              f"| 0.1, 1.0{'' if is_met else ', missed'}{remark} |", flush=True)

    def small(self) -> None:
        for kind in KINDS:
            program = compile_subject("subject.c", kind, self.folder / "subject")
            for stacks in False, True:
                record([program, 30000], self.capture, stacks=stacks, period=1000)
                self.compare(f"a small program: {mode_name(kind, stacks)}", program)

    def sqlite(self) -> None:
        for kind in KINDS:
            program = sqlite(self.build, kind)
            for stacks in False, True:
                record([program, *SQLITE_WORK], self.capture, stacks=stacks, period=SQLITE_PERIOD)
                self.compare(f"SQLite: {mode_name(kind, stacks)}", program)

    def growth(self) -> None:
        """The same run, sampled ten times as often."""
        program = sqlite(self.build, "probes")
        for period in SQLITE_PERIOD, SQLITE_PERIOD // 10:
            record([program, *SQLITE_WORK], self.capture, stacks=True, period=period)
            raw = self.folder / "raw"
            call(*self.ours, "--binary", program, "--perfscript", self.capture,
                 "--skip-symbolization", "-o", raw)
            contexts = raw.read_bytes().count(b"[")
            self.compare(f"SQLite: probes, {contexts:,} contexts", program, rounds=3)

    def opt(self) -> None:
        program = self.build / "opt/bin/opt"
        if not program.exists():
            print(f"No rows for opt: run bench/profgen/build-opt {self.build}", file=sys.stderr)
            return
        code = self.folder / "subject.bc"
        call("clang++-19", "-O2", "-g", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c",
             HERE / "subject.cc", "-o", code)
        record([program, "-O3", code, "-o", "/dev/null"], self.capture, stacks=True, period=8000)
        for kind, flags in ("lines", ["--use-dwarf-correlation"]), ("probes", []):
            self.compare(f"`opt`: {kind}, flat", program, *flags, "--ignore-stack-samples",
                         rounds=1)
            self.compare(f"`opt`: {kind}, contexts", program, *flags, rounds=1)


def main() -> None:
    parts = {"small": Bench.small, "sqlite": Bench.sqlite, "growth": Bench.growth, "opt": Bench.opt}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or parts:
            parts[name](Bench(Path(sys.argv[1]).resolve(), Path(folder)))


main()
