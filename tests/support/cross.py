"""Debian's cross toolchains, and the emulator that runs their programs."""

import fcntl
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import BUILD, SOURCE, run, tool


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    flags: tuple = ()
    core_flags: str = ""
    processor: str = "max"

    @property
    def root(self):
        return Path("/usr") / self.triple

    def compile(self, compiler, source, *arguments):
        """`compiler` is gcc or clang; the ending of `source` picks the language."""
        is_cxx = Path(source).suffix == ".cc"
        if compiler == "gcc":
            command = [tool(f"{self.triple}-{'g++' if is_cxx else 'gcc'}")]
        else:
            command = [tool("clang++-19" if is_cxx else "clang-19"), f"--target={self.triple}"]
            command += [] if "-c" in arguments else ["-fuse-ld=lld"]
        run(*command, "-D_GNU_SOURCE", *self.flags, source, *arguments)

    def emulator(self, *options):
        qemu = tool(f"qemu-{self.triple.split('-')[0]}")
        return [qemu, "-L", self.root, "-cpu", self.processor, *options]

    @cache
    def libdir(self):
        """Cross-builds the core and the agent, as the README says, with warnings as errors."""
        build = BUILD / "cross" / (self.triple + self.core_flags)
        build.mkdir(parents=True, exist_ok=True)
        with open(build / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            toolchain = ["--toolchain", SOURCE / f"cmake/{self.triple}.cmake"]
            flags = [f"-DCMAKE_C_FLAGS=-Werror {self.core_flags}"]
            flags += [f"-DCMAKE_ASM_FLAGS={self.core_flags}"]
            run(tool("cmake"), "-S", SOURCE, "-B", build, *toolchain, *flags)
            run(tool("cmake"), "--build", build, "-j2", timeout=300)
        return build / "lib"

    def with_core(self):
        return [f"-I{SOURCE}/include", self.libdir() / "libframewright.a", "-pthread"]


ARM = Target("ARM", "arm-linux-gnueabihf", ("-marm", "-march=armv7-a+fp"))
THUMB = Target("Thumb", "arm-linux-gnueabihf", ("-mthumb", "-march=armv7-a+fp"))
AARCH64 = Target("AArch64", "aarch64-linux-gnu", processor="cortex-a57")
# Return addresses are signed, with qemu's own algorithm, which is far quicker than Arm's.
PROTECTION = "-mbranch-protection=standard"
SIGNING = Target("signing", AARCH64.triple, (PROTECTION,), PROTECTION, "max,pauth-impdef=on")
TARGETS = ARM, THUMB, AARCH64
