"""What the end-to-end tests share. CTest sets the environment that it reads."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["FW_BUILD"])
LIBDIR = Path(os.environ["FW_LIBDIR"])
PROGRAM = os.environ["FW_PROGRAM"]
SANITIZE = [f"-fsanitize={os.environ['FW_SANITIZE']}"] if os.environ["FW_SANITIZE"] else []

# A shell ignores these for a job in the background, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)

# Compiler arguments that link a program with the core, as a user would.
WITH_CORE = [f"-I{SOURCE}/include", str(LIBDIR / "libframewright.a"), "-pthread", *SANITIZE]
WITH_SHARED_CORE = [WITH_CORE[0], f"-L{LIBDIR}", "-lframewright", f"-Wl,-rpath,{LIBDIR}"]
WITH_FAILING_ALLOCATIONS = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free"
WITH_SUPPORT = f"-I{SOURCE}/tests/support"
WITH_LLVM_UNWINDER = ["-Wl,--no-as-needed", "/usr/lib/llvm-19/lib/libunwind.so.1"]

# What can link with the core of this build.
CXX = "clang++-19" if SANITIZE else "g++"


def tool(name):
    """The path of a program that a test needs. Its absence is a failure."""
    path = shutil.which(name)
    if path is None:
        raise AssertionError(f"{name} is not installed; `make test` installs it")
    return path


def run(*command, status=0, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None."""
    options = {"text": True, "errors": "backslashreplace", **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, timeout=timeout, **options)
    if status is not None and result.returncode != status:
        raise AssertionError(
            f"{' '.join(words)} exited with {result.returncode}, not {status}:\n"
            f"{result.stdout[-3000:]}{result.stderr[-3000:]}"
        )
    return result


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"the condition is still false after {seconds} s")
        time.sleep(0.01)


def wait_until_asleep(pid):
    wait_until(lambda: Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "S")


def caps(megabytes, seconds):
    """A preexec_fn that limits writable memory and CPU time, and allows no core file."""
    def apply():
        for kind, limit in ("DATA", megabytes << 20), ("CPU", seconds), ("CORE", 0):
            resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (limit, limit))

    return apply


def system_file(name):
    """A library or a part of the compiler, as gcc finds it."""
    return Path(run(tool("gcc"), f"-print-file-name={name}").stdout.strip()).resolve(strict=True)


def framewright(*arguments, **options):
    return run(PROGRAM, *arguments, **options)


class Case(unittest.TestCase):
    """Gives each class of tests a folder of its own."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="framewright-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)

    @classmethod
    def build(cls, name, *arguments, compiler="gcc"):
        output = cls.folder / name
        run(tool(compiler), "-D_GNU_SOURCE", "-o", output, *arguments)
        return output
