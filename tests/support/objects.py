"""Compiles objects, and runs them in tests/loader/host.cc."""

import re

from harness import CXX, SOURCE, WITH_CORE, WITH_SUPPORT, Case, run, tool

HERE = SOURCE / "tests/loader"


def for_macos(compiler):
    """Flags that give a Mach-O object which calls this system's libraries."""
    language = "c++" if "++" in compiler else "c"
    listing = run(tool(compiler), "-E", "-v", "-x", language, "/dev/null").stderr
    folders = re.search(r"<\.\.\.> search starts here:\n(.*)End of", listing, re.S)[1].split()
    return ["--target=x86_64-apple-macos11", "-nostdinc", "-U__nonnull",
            *(f"-isystem{folder}" for folder in folders)]


class ObjectCase(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = ["-O1", "-g", "-c", WITH_CORE[0], WITH_SUPPORT]
        cls.host_object = cls.build("host.o", *flags, HERE / "host.cc", compiler=CXX)
        cls.host = cls.build("host", cls.host_object, "-rdynamic", *WITH_CORE, compiler=CXX)

    @classmethod
    def compile(cls, source, *flags, compiler="gcc", name="object.o"):
        if "--macos" in flags:
            flags = [*for_macos(compiler), *(flag for flag in flags if flag != "--macos")]
        return cls.build(name, "-c", *flags, HERE / source, compiler=compiler)
