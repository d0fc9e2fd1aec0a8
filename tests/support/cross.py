"""Debian's cross toolchains, and the emulator that runs their programs."""

from dataclasses import dataclass
from pathlib import Path

from harness import run, tool


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    flags: tuple = ()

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
        return [tool(f"qemu-{self.triple.split('-')[0]}"), "-L", self.root, *options]


ARM = Target("ARM", "arm-linux-gnueabihf", ("-marm", "-march=armv7-a+fp"))
THUMB = Target("Thumb", "arm-linux-gnueabihf", ("-mthumb", "-march=armv7-a+fp"))
AARCH64 = Target("AArch64", "aarch64-linux-gnu")
TARGETS = ARM, THUMB, AARCH64
