"""Runs a command alone, under `record` with either clock, and under `catch`."""

import contextlib
import difflib
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import PROGRAM, run, tool

ALONE = "alone"
OBSERVERS = {
    "perf": ["record", "--clock", "perf", "-F", "4000", "-o", "{}/profile.fwp"],
    "timer": ["record", "--clock", "timer", "-F", "4000", "-o", "{}/profile.fwp"],
    "catch": ["catch", "-o", "{}"],
}
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}


def allows_perf_events() -> bool:
    """Many kernels and containers refuse them to ordinary users. perf itself is asked, so that a
    fault of `record` cannot pass for that."""
    return run(tool("perf"), "stat", "-e", "task-clock:u", "true", status=None).returncode == 0


if not allows_perf_events():
    print("This system refuses perf events, so only the timer is tried.", file=sys.stderr)
    del OBSERVERS["perf"]
WAYS = [ALONE, *OBSERVERS]

# Many of the programs crash on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@dataclass(frozen=True)
class Outcome:
    status: int | None  # as a shell gives it; None if the command hung
    output: str
    messages: str = field(compare=False)  # on the outermost standard error: framewright's own

    @property
    def samples(self) -> int:
        found = re.search(r"^(\d+) samples? of", self.messages, re.M)
        return int(found[1]) if found else 0


def end_session(leader: int) -> None:
    """Kills what is left of a session that was started here, including other process groups in it."""
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getsid(int(entry.name)) == leader:
                os.kill(int(entry.name), signal.SIGKILL)


def run_in_way(way: str, command: Sequence[str | Path], folder: Path, seconds: float,
               environment: Mapping[str, str] = ENVIRONMENT) -> Outcome:
    """The command works in `folder`, which is made for it and removed afterwards. It must send its
    own standard error elsewhere, such as to its standard output."""
    folder.mkdir()
    with tempfile.TemporaryDirectory(prefix="framewright-test-") as name:
        ours = Path(name)
        observer = [] if way == ALONE else [PROGRAM, *(word.format(ours) for word in OBSERVERS[way]), "--"]
        with open(ours / "output", "ab") as output, open(ours / "messages", "ab") as messages:
            process = subprocess.Popen([*observer, *command], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                       stdout=output, stderr=messages, start_new_session=True)
        status: int | None = None
        try:
            status = process.wait(seconds)
            status = 128 - status if status < 0 else status
        except subprocess.TimeoutExpired:
            pass
        finally:
            if status is None:
                end_session(process.pid)
                process.wait()
            shutil.rmtree(folder, ignore_errors=True)
        return Outcome(status, *((ours / each).read_text(errors="backslashreplace") for each in ("output", "messages")))


def difference(way: str, alone: Outcome, observed: Outcome) -> str:
    lines = list(difflib.unified_diff(alone.output.splitlines(), observed.output.splitlines(), ALONE, way, lineterm=""))
    status = "it hung" if observed.status is None else f"status {observed.status}"
    return "\n".join([f"Under {way}: {status}; alone: status {alone.status}", *lines[:30],
                      "framewright said:", observed.messages[:500]])


def differences(outcomes: Mapping[str, Outcome]) -> str:
    """Empty if the observers changed nothing."""
    alone = outcomes[ALONE]
    return "\n".join(difference(way, alone, each) for way, each in outcomes.items() if each != alone)
