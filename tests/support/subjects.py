"""Builds programs to profile and records their branches. The benchmark uses this too."""

import fcntl
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parents[1] / "profgen"
OPTIMIZED = ["-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
KINDS = {"lines": "-fdebug-info-for-profiling", "probes": "-fpseudo-probe-for-profiling"}


def call(*command: object, folder: Path | None = None) -> None:
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode != 0:
        raise AssertionError(f"{' '.join(words)} failed:\n{result.stderr.decode()[-3000:]}")


def compile_subject(source: str, kind: str, output: Path, *flags: str) -> Path:
    compiler = "clang++-19" if source.endswith(".cc") else "clang-19"
    call(compiler, *OPTIMIZED, KINDS[kind], HERE / source, *flags, "-o", output,
         folder=output.parent)
    return output


def record(command: Sequence[object], capture: Path, emulator: Sequence[object] = ("qemu-x86_64",),
           **settings: int) -> Path:
    """The settings are those of recorder.c. The program gets no environment, whose size would
    decide where the samples fall."""
    plugin = capture.with_name("recorder.so")
    if not plugin.exists():
        call("gcc", "-O2", "-shared", "-fPIC", HERE / "recorder.c", "-o", plugin)
    options = [f"{name}={int(value)}" for name, value in settings.items()]
    call("env", "-i", *emulator, "-plugin", ",".join([str(plugin), f"out={capture}", *options]),
         *command, folder=capture.parent)
    return capture


def sqlite_source(build: Path) -> Path:
    """A folder in `build` with sqlite3.c, and with Debian's source package as `source`."""
    folder = build.resolve() / "sqlite"
    folder.mkdir(exist_ok=True)
    source = folder / "source"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        call(HERE.parents[1] / "scripts/fetch-source", "sqlite3", source)
        call("make", "-f", source / "Makefile.linux-gcc", f"TOP={source}", "sqlite3.c",
             folder=folder)
    return folder


def sqlite(build: Path, kind: str) -> Path:
    """SQLite with its own speed test, which has neither a clock nor chance. It is kept in `build`."""
    folder = sqlite_source(build)
    source, program = folder / "source", folder / f"sqlite-{kind}"
    if not program.exists():
        call("clang-19", *OPTIMIZED, KINDS[kind], "-w", "-DSQLITE_THREADSAFE=0", "-I.", "sqlite3.c",
             source / "test/speedtest1.c", "-DSQLITE_OMIT_RANDOMNESS", HERE / "still_clock.c",
             "-Wl,--wrap=gettimeofday", "-o", f"{program}.new", folder=folder)
        Path(f"{program}.new").rename(program)
    return program
