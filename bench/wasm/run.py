"""Prints the engine's rows of the speed table:
run.py BUILD_DIR [running|interpreter|compiling|growth|start|gains]...
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/support"))
from guests import GUESTS, compile_c, esbuild, guest
from shapes import SHAPES
from subjects import sqlite_source

EAGER = ["--no-wasm-lazy-compilation"]
TURBOFAN = [*EAGER, "--no-liftoff"]
LIFTOFF = [*EAGER, "--liftoff", "--no-wasm-tier-up", "--no-wasm-dynamic-tiering"]
ONE_THREAD = "--wasm-num-compilation-tasks=0"
NOTHING = Path(os.devnull)
Command = Sequence[object]


class Program(NamedTuple):
    name: str
    module: Path
    arguments: list[str]
    input: Path


class Run(NamedTuple):
    seconds: float
    megabytes: float
    stderr: str

    def node_seconds(self, index: int) -> float:
        """Of compiling, or of running, as wasi.mjs reports them."""
        return float(self.stderr.splitlines()[-1].split()[index]) / 1000


def measure(command: Command, text: Path) -> Run:
    with open(text) as given, tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        result = subprocess.run(["time", "-f", "%M", *map(str, command)], stdin=given, text=True,
                                stdout=output, stderr=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - began
    stderr, _, kilobytes = result.stderr.rstrip().rpartition("\n")
    return Run(seconds, int(kilobytes) / 1024, stderr)


def in_turns(commands: Sequence[Command], text: Path = NOTHING, rounds: int = 5) -> list[list[Run]]:
    """The runs of each command."""
    turns = [[measure(command, text) for command in commands] for _ in range(rounds)]
    return [list(runs) for runs in zip(*turns)]


def elapsed(runs: list[Run]) -> float:
    return median(run.seconds for run in runs)


def node(flags: list[str], module: Path, *arguments: str) -> Command:
    # Without this, node 20 crashes in esbuild.
    safe = ["--no-turbo-fast-api-calls"] if module.stem == "esbuild" else []
    return ["node", "--no-warnings", *safe, *flags, Path(__file__).with_name("wasi.mjs"), module,
            *arguments]


def row(work: str, ours: str, peer: str, ratios: list[float], limits: list[float]) -> None:
    missed = any(ratio > limit for ratio, limit in zip(ratios, limits))
    print(f"| {work} | {ours} | {peer} | {', '.join(f'{each:.2f}' for each in ratios)} "
          f"| {', '.join(map(str, limits)) or 'none'}{', missed' if missed else ''} |", flush=True)


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.ours = [build / "bin/framewright", "run"]
        text = sqlite_source(build) / "sqlite3.c"
        self.programs = [
            Program(name, guest(build, name), arguments.split(), given) for name, arguments, given in
            (("sqlite", "--memdb --size 40", NOTHING), ("lua", "25", GUESTS / "work.lua"),
             ("zlib", "8000", text), ("bzip2", "6000", text), ("stb", "1400", NOTHING))]
        script = folder / "classes.ts"
        script.write_text("".join(
            f"export class C{i}<T> {{ n = {i}; f(xs: T[]): string[] "
            f"{{ return xs.map((x, i) => `${{x}}${{i + this.n}}`); }} }}\n" for i in range(20000)))
        self.esbuild = Program("esbuild", esbuild(build), ["--minify", "--loader=ts"], script)

    def running(self) -> None:
        ratios = []
        for name, module, arguments, text in [*self.programs, self.esbuild]:
            mine, default, *peers = in_turns(
                [[*self.ours, module, *arguments],
                 *(node(flags, module, *arguments) for flags in ([], TURBOFAN, LIFTOFF))], text)
            times = [*(median(run.node_seconds(1) for run in runs) for runs in peers),
                     elapsed(default)]
            ratios.append([elapsed(mine) / each for each in times])
            row(f"{name}, start to exit", f"{elapsed(mine):.2f} s",
                f"{', '.join(f'{each:.2f}' for each in times)} s (TurboFan, Liftoff, node)",
                ratios[-1], [1.6, 1.0, 1.0])
        row("their geometric mean", "", "", [geometric_mean(each) for each in zip(*ratios)],
            [1.3, 1.0, 1.0])

    def interpreter(self) -> None:
        ratios = []
        for name, module, arguments, text in self.programs:
            mine, native = map(elapsed, in_turns(
                [[*self.ours, "--tier", "interp", module, *arguments],
                 [guest(self.build, name, ".native"), *arguments]], text, rounds=3))
            ratios.append(mine / native)
            row(f"{name}, interpreted", f"{mine:.1f} s", f"{native:.2f} s (native)", ratios[-1:], [])
        row("their geometric mean", "", "", [geometric_mean(ratios)], [25])

    def compiling(self) -> None:
        for name, module, _, _ in [*self.programs, self.esbuild]:
            mine, peer = in_turns(
                [[self.build / "bench/wasm/compile_bench", module],
                 ["env", "COMPILE_ONLY=1", *node([*TURBOFAN, ONE_THREAD], module)]])
            ours, theirs = (median(run.node_seconds(0) for run in runs) for runs in (mine, peer))
            row(f"compiling all of {name}", f"{ours * 1000:,.0f} ms",
                f"{theirs * 1000:,.0f} ms (TurboFan)", [ours / theirs], [0.2])

    def growth(self) -> None:
        for shape, make in SHAPES.items():
            modules = [self.folder / "large.wasm", self.folder / "small.wasm"]
            for module, size in zip(modules, (20000, 2000)):
                module.write_bytes(make(size))
            costs = []
            for runs in in_turns([[*self.ours, "--tier", "jit", "--jit", "stats", "--invoke", "f",
                                   module, 0] for module in modules]):
                found = (re.findall(r"cost: (\S+) ms, at most (\d+) KB", run.stderr) for run in runs)
                costs.append([median(map(float, each)) for each in zip(*(one for [one] in found))])
            large, small = (f"{spent:.1f} ms, {size / 1024:.1f} MB" for spent, size in costs)
            row(f"a function of 20,000 statements: {shape}", large, f"{small} (2,000)",
                [big / little for big, little in zip(*costs)], [15, 15])

    def start(self) -> None:
        module = compile_c(self.folder / "hello.wasm", [Path(__file__).with_name("hello.c")], "-O2")
        mine, peer = ([elapsed(runs) * 1000, median(run.megabytes for run in runs)]
                      for runs in in_turns([[*self.ours, module], node([], module)], rounds=21))
        row("a small program, start to exit", f"{mine[0]:.1f} ms, {mine[1]:.1f} MB",
            f"{peer[0]:.1f} ms, {peer[1]:.1f} MB (node)",
            [ours / theirs for ours, theirs in zip(mine, peer)], [0.2, 0.2])

    def gains(self) -> None:
        passes = "inline", "pre", "speculate"
        ratios = []
        for name, module, arguments, text in self.programs:
            whole, *without = map(elapsed, in_turns(
                [[*self.ours, *options, module, *arguments] for options in
                 ([], *(["--jit", f"disable={each}"] for each in passes))], text, rounds=9))
            ratios.append([whole / each for each in without])
            row(f"{name}, with all passes", f"{whole:.2f} s",
                f"{', '.join(f'{each:.2f}' for each in without)} s (without {', '.join(passes)})",
                ratios[-1], [])
        row("their geometric mean", "", "", [geometric_mean(each) for each in zip(*ratios)], [])


def main() -> None:
    parts = ["running", "interpreter", "compiling", "growth", "start", "gains"]
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(folder))
        for part in sys.argv[2:] or parts:
            getattr(bench, part)()


main()
