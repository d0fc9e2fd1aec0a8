"""A loaded object does what the same object does when the system's linker has linked it."""

import re
import unittest

from harness import SOURCE, WITH_CORE, WITH_LLVM_UNWINDER, framewright, run, system_file, tool
from objects import ObjectCase

MODELS = [
    "-O0 -fPIC", "-O2 -fPIC", "-O2 -fPIE", "-Os -fno-pic", "-O2 -fPIC -fno-plt",
    "-O2 -fPIC -mcmodel=large", "-O1 -fno-pic -mcmodel=large", "-O2 -fPIC -mcmodel=medium",
    "-O3 -g -fPIC -ffunction-sections -fdata-sections -fcommon -fstack-protector-all",
]


class Programs(ObjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.llvm_host = cls.build("llvm_host", cls.host_object, "-rdynamic", *WITH_LLVM_UNWINDER,
                                  *WITH_CORE, compiler="g++")
        cls.linked_main = cls.compile("linked_main.cc", compiler="g++", name="linked_main.o")

    def when_linked(self, compiled, *arguments, **options):
        flags = ["-no-pie", "-Wl,--wrap=main", self.linked_main]
        linked = self.build("linked", compiled, *flags, compiler="g++")
        return run(linked, *arguments, **options).stdout

    def expect_output(self, compiled, wanted, *arguments, **options):
        for host in self.host, self.llvm_host:
            result = run(host, compiled, "--", *arguments, **options)
            self.assertEqual((result.stdout, result.stderr), (wanted, ""))

    def test_c_in_every_code_model(self):
        for compiler in "gcc", "clang-19":
            for flags in MODELS:
                with self.subTest(compiler=compiler, flags=flags):
                    compiled = self.compile("features.c", *flags.split(), compiler=compiler)
                    wanted = self.when_linked(compiled)
                    self.assertRegex(wanted, r"(?s)^first\nsecond\n.*host\natexit\nlast\n$")
                    self.expect_output(compiled, wanted)

    def test_the_older_sections_of_constructors(self):
        compiled = self.compile("features.c", "-fPIC", "-fno-use-init-array", compiler="clang-19")
        self.expect_output(compiled, self.when_linked(compiled))

    def test_c_as_macho(self):
        wanted = self.when_linked(self.compile("features.c", "-fPIC")).removesuffix("last\n")
        for flags in "-O0", "-O2 -fcommon -g", "-Os -fomit-frame-pointer":
            with self.subTest(flags=flags):
                compiled = self.compile("features.c", "--macos", *flags.split(),
                                        compiler="clang-19")
                self.expect_output(compiled, wanted)
                self.assertRegex(framewright("check", compiled).stdout, r"^\S+: ok, \d+ entries\n$")

    def test_a_large_cxx_object_throws_within_and_through_itself(self):
        wanted = None
        for compiler, flags in [
            ("g++", "-O0 -fPIC"), ("g++", "-O2 -g -fPIC"), ("g++", "-Os -fno-pic -mcmodel=large"),
            ("clang++-19", "-O0 -fPIC -mcmodel=large"), ("clang++-19", "-O2 -fPIC"),
            ("clang++-19", "-O0 --macos"), ("clang++-19", "-O2 --macos"),
        ]:
            with self.subTest(compiler=compiler, flags=flags):
                compiled = self.compile("library.cc", *flags.split(), compiler=compiler)
                self.assertGreater(compiled.stat().st_size, 150_000)
                wanted = wanted or self.when_linked(compiled)
                self.assertRegex(wanted, r"(?s)failure 7.*sort 7.*caught: 3\n~local\n~global\n$")
                self.expect_output(compiled, wanted)
                framewright("check", compiled)

    def test_this_projects_table_reader_as_one_object(self):
        sources = [SOURCE / "tests/tables/print_rows.c"]
        sources += [SOURCE / f"src/codemap/{name}.c" for name in ("module", "file_module", "eh_frame_search")]
        for folder in "base", "arch", "object", "tables":
            sources += (SOURCE / "src" / folder).rglob("*.c")
        folders = [f"-I{SOURCE}/{name}" for name in ("include", "src", "tests")]
        library = system_file("libc.so.6")
        listing = run(tool("readelf"), "--debug-dump=no-follow-links,frames", library).stdout
        ranges = re.findall(r"pc=(\w+)\.\.(\w+)", listing)
        addresses = "".join(f"{(int(low, 16) + int(high, 16)) // 2:x}\n" for low, high in ranges)
        for compiler, level in ("gcc", "-O2"), ("clang-19", "-O1"):
            with self.subTest(compiler=compiler):
                compiled = self.build("rows.o", "-r", "-fPIC", level, *folders, *sources,
                                      compiler=compiler)
                wanted = self.when_linked(compiled, library, input=addresses)
                self.assertGreater(len(set(wanted.splitlines())), 100)
                self.expect_output(compiled, wanted, library, input=addresses)

    def test_objects_share_inline_functions_their_variables_and_types(self):
        for compiler, flag in ("g++", "-fPIC"), ("clang++-19", "-fPIC"), ("clang++-19", "--macos"):
            with self.subTest(compiler=compiler, flag=flag):
                parts = [
                    self.compile("sharing.cc", "-O1", flag, f"-DPART={part}", compiler=compiler,
                                 name=f"{part}.o") for part in ("first", "main")
                ]
                self.assertEqual(run(self.host, *parts).stdout, "first main whole\n2 20\n")
                for linker in ["bfd", "gold", "lld-19"] if flag != "--macos" else []:
                    run(tool(f"ld.{linker}"), "-r", "-o", both := self.folder / "both.o", *parts)
                    self.assertEqual(run(self.host, both).stdout, "first main whole\n2 20\n")
                    framewright("check", both)


if __name__ == "__main__":
    unittest.main()
