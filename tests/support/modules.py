"""Builds WebAssembly modules for the tests of the engine."""

import os
from pathlib import Path

from guests import GUESTS, compile_c
from harness import framewright, run, tool
from profiles import ProfileCase
from reports import ReportCase

TRAPPED = 134
TIERS = {
    "interp": ["--tier", "interp"],
    "jit": ["--tier", "jit", "--jit", "verify"],
    "eager": ["--jit", "verify,sync,eager,threshold=2"],
    "exits": ["--jit", "verify,sync,eager,threshold=2,deopt-every=3"],
}


def needs(case, path):
    """Data from outside the project may be absent, but not in CI."""
    if not Path(path).exists() and not os.environ.get("CI"):
        case.skipTest(f"{path} is absent")


class ModuleCase(ProfileCase, ReportCase):
    @classmethod
    def assemble(cls, text, *flags, name="module"):
        """From the text format, or a file of it, with names."""
        source = text if isinstance(text, Path) else cls.folder / f"{name}.wat"
        if source is not text:
            source.write_text(text)
        module = cls.folder / f"{source.stem}.wasm"
        run(tool("wat2wasm"), "--debug-names", *flags, source, "-o", module)
        return module

    @classmethod
    def compile_guest(cls, name, *flags, ending=".wasm"):
        return compile_c(cls.folder / f"{name}{ending}", [GUESTS / f"{name}.c"], "-g", "-O1", *flags)

    def wasm(self, *arguments, **options):
        """`framewright run`, in a folder where dumps do no harm."""
        options.setdefault("cwd", self.folder)
        return framewright("run", *arguments, **options)
