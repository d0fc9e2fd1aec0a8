"""A report names the uncaught exception that the C++ runtime's own last words name, however that
runtime is linked."""

import re
import unittest
from pathlib import Path
from signal import SIGABRT

from cross import AARCH64, ARM
from harness import PROGRAM, WITH_CORE
from reports import ReportCase

SOURCE = Path(__file__).with_name("uncaught.cc")
THROWING = "plain", "number", "noexcept", "rethrown", "kept", "nested", "thread"
ALL_WAYS = *THROWING, "terminate", "abort"
STATIC_RUNTIME = ["-O1", "-pthread", "-static-libstdc++", "-static-libgcc"]
AS_PLUGIN = ["-shared", "-fPIC", "-s", "-fvisibility=hidden"]
HIDING_THE_RUNTIME = "-Wl,--exclude-libs,ALL"
LIBCXXABI = ["-O1", "-DWITH_LIBCXXABI", "-nostdlib++", "/usr/lib/llvm-19/lib/libc++abi.a"]


def last_words(stderr: str) -> tuple[str | None, str | None]:
    """The type and the text, as libstdc++ or libc++abi printed them."""
    found = (re.search(r"an instance of '(.*)'\n(?:  what\(\):  (.*))?", stderr)
             or re.search(r"uncaught exception of type (\w+)(?:: (.*))?", stderr))
    return (found[1], found[2]) if found else (None, None)


class Uncaught(ReportCase):
    def expect_last_words(self, *command, plugin=(), ways=ALL_WAYS):
        status = 128 + SIGABRT if command[0] == PROGRAM else -SIGABRT
        for way in ways:
            with self.subTest(way, plugin=plugin):
                report = self.crash(*command, way, *plugin, status=status)
                expected = last_words(report["run"].stderr)
                self.assertEqual(expected[0], {"number": "int"}.get(way, "Overdrawn") if way in THROWING else None)
                self.assertEqual((report["exception"], report["message"]), expected)

    def caught(self, *flags, compiler="g++"):
        return PROGRAM, "catch", "--", self.build("uncaught", SOURCE, *flags, compiler=compiler)

    def test_a_shared_libstdcxx(self):
        self.expect_last_words(*self.caught("-O1"))

    def test_a_static_libstdcxx_in_a_stripped_program(self):
        self.expect_last_words(*self.caught(*STATIC_RUNTIME, "-s"))

    def test_a_static_libcxxabi(self):
        self.expect_last_words(*self.caught(*LIBCXXABI, "-s", compiler="clang++-19"))

    def test_a_static_program_that_links_the_library(self):
        self.expect_last_words(self.build("static", SOURCE, "-O1", "-DWITH_LIBRARY", *WITH_CORE, "-static",
                                          compiler="g++"))

    def test_a_plugins_own_runtime_counts_before_the_programs(self):
        host = self.caught("-O1", "-DWITH_PLUGINS")
        for name, flags in ("hiding.so", [HIDING_THE_RUNTIME]), ("exporting.so", []):
            plugin = self.build(name, SOURCE, *AS_PLUGIN, "-O1", "-static-libstdc++", *flags, compiler="g++")
            self.expect_last_words(*host, plugin=[plugin], ways=THROWING)

    def test_a_static_runtime_in_a_program_and_in_a_plugin_on_arm_and_aarch64(self):
        for target in ARM, AARCH64:
            with self.subTest(target.name):
                program, plugin = self.folder / target.name, self.folder / f"{target.name}.so"
                # With the shared core, the linker cannot lead the library to the runtime.
                target.compile("gcc", SOURCE, *STATIC_RUNTIME, "-s", "-DWITH_LIBRARY", "-DWITH_PLUGINS",
                               target.with_core()[0], f"-L{target.libdir()}", "-lframewright",
                               f"-Wl,-rpath,{target.libdir()}", HIDING_THE_RUNTIME, "-o", program)
                target.compile("gcc", SOURCE, *AS_PLUGIN, *STATIC_RUNTIME, HIDING_THE_RUNTIME, "-o", plugin)
                self.expect_last_words(*target.emulator(), program)
                self.expect_last_words(*target.emulator(), program, plugin=[plugin], ways=["plain", "thread"])


if __name__ == "__main__":
    unittest.main()
