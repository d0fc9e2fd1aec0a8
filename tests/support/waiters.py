"""Builds the program that the tests inspect from outside."""

import fcntl
import os
from resource import RLIM_INFINITY
from signal import SIGSEGV

from harness import BUILD, LIBDIR, SANITIZE, SOURCE, run, tool
from reports import WITH_SCENARIOS, ReportCase, core_limit

WAITER = SOURCE / "tests/inspect/waiter.c"


def plain_core():
    """The core file of a sanitized program would take terabytes. PLAIN_CORE names an archive
    without sanitizers, which is otherwise built here."""
    if not SANITIZE:
        return LIBDIR / "libframewright.a"
    if "PLAIN_CORE" in os.environ:
        return os.environ["PLAIN_CORE"]
    build = BUILD / "plain"
    build.mkdir(exist_ok=True)
    with open(build / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(tool("cmake"), "-S", SOURCE, "-B", build, "-DFRAMEWRIGHT_CORE_ONLY=ON",
            "-DBUILD_TESTING=OFF")
        run(tool("cmake"), "--build", build, "-j2", timeout=300)
    return build / "lib/libframewright.a"


class WaiterCase(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build_waiter("waiter")
        cls.library = cls.build_library("library.so")

    @classmethod
    def build_library(cls, name, *flags):
        return cls.build(name, *WITH_SCENARIOS, "-shared", "-fPIC", WAITER.with_name("library.c"), *flags)

    @classmethod
    def build_waiter(cls, name, *flags):
        return cls.build(name, *WITH_SCENARIOS, WAITER, f"-I{SOURCE}/include", plain_core(), *flags)

    @staticmethod
    def answer(process):
        """How many of its waits were interrupted, and how many signals it has had."""
        print(file=process.stdin, flush=True)
        return [int(word) for word in process.stdout.readline().split()]

    def dump(self, *command, pattern="core*", **settings):
        """Lets it crash, and returns its core file."""
        folder = self.new_folder()
        run(*command, status=-SIGSEGV, cwd=folder, preexec_fn=core_limit(RLIM_INFINITY), **settings)
        cores = list(folder.glob(pattern))
        self.assertTrue(cores, "no core file: `sysctl kernel.core_pattern=core` allows one")
        return cores[0]

    def dump_emulated(self, target, *command):
        script = 'echo 0 > /proc/self/coredump_filter; exec "$@"'  # for the emulator's own core
        return self.dump("sh", "-c", script, "sh", *target.emulator(), *command,
                         pattern="qemu_*.core")

    def gcore(self, *command):
        core = self.new_folder() / "core"
        run(tool("gdb"), "-nx", "-batch", "-p", self.start(*command).pid, "-ex", f"gcore {core}")
        return core
