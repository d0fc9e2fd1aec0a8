"""Under qemu, a loaded object does what the same object does when the system's linker has linked it."""

import unittest

from cross import AARCH64, SIGNING
from harness import WITH_SUPPORT, Case, run
from objects import HERE

MODELS = [
    "-O0 -fPIC", "-O2 -fpic", "-O2 -fPIE -fno-plt", "-O1 -fno-pic -mcmodel=large",
    "-O2 -fPIC -mcmodel=tiny", "-O3 -g -fPIC -ffunction-sections -fcommon -fstack-protector-all",
]


class Aarch64(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.host, cls.linked_main = cls.folder / "host", cls.folder / "linked_main.o"
        flags = ["-O1", "-rdynamic", WITH_SUPPORT, *SIGNING.with_core()]
        SIGNING.compile("gcc", HERE / "host.cc", *flags, "-o", cls.host)
        AARCH64.compile("gcc", HERE / "linked_main.cc", "-c", "-o", cls.linked_main)

    def compile(self, compiler, source, flags):
        compiled = self.folder / "object.o"
        AARCH64.compile(compiler, source, "-c", "-mno-outline-atomics", *flags.split(), "-o",
                        compiled)
        return compiled

    def load(self, compiled, **options):
        return run(*SIGNING.emulator(), self.host, compiled, **options)

    def expect_as_when_linked(self, compiled, pattern):
        linked = self.folder / "linked"
        flags = ["-no-pie", "-Wl,--wrap=main", "-lstdc++", "-lm"]
        AARCH64.compile("gcc", compiled, self.linked_main, *flags, "-o", linked)
        wanted = run(*SIGNING.emulator(), linked).stdout
        self.assertRegex(wanted, pattern)
        self.assertEqual(self.load(compiled).stdout, wanted)

    def test_c_in_every_code_model(self):
        for compiler in "gcc", "clang":
            for flags in MODELS:
                with self.subTest(compiler=compiler, flags=flags):
                    compiled = self.compile(compiler, HERE / "features.c", flags)
                    self.expect_as_when_linked(compiled, r"(?s)^first\n.*host\natexit\nlast\n$")

    def test_a_large_cxx_object_throws_with_either_key(self):
        for compiler, protection in ("gcc", "standard"), ("clang", "pac-ret+b-key"):
            with self.subTest(compiler):
                flags = f"-O1 -fPIC -mbranch-protection={protection}"
                compiled = self.compile(compiler, HERE / "library.cc", flags)
                self.expect_as_when_linked(compiled,
                                           r"(?s)failure 7.*caught: 3\n~local\n~global\n$")

    def test_what_cannot_be_linked_is_refused_by_name(self):
        cases = [
            ("__thread int a; int f(void) { return a; }", "thread-local storage is not supported"),
            ("extern int host_number __attribute__((visibility(\"hidden\")));"
             "int f(void) { return host_number; }", 'R_AARCH64_ADR_PREL_LO21 cannot reach "host_'),
        ]
        for text, cause in cases:
            (source := self.folder / "refused.c").write_text(text)
            compiled = self.compile("gcc", source, "-fPIC -mcmodel=tiny")
            self.assertIn(cause, self.load(compiled, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
