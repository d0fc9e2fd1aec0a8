"""However a program is built, its profiles are llvm-profgen's."""

import re
import unittest

from comparing import ProfgenCase, totals
from cross import AARCH64
from harness import BUILD, run, tool
from subjects import HERE, OPTIMIZED, compile_subject, record

LLD = "-fuse-ld=lld"
SPLIT = "-gsplit-dwarf"
BUILDS = {
    "fixed address": ["-no-pie"],
    "static": ["-static"],
    "lld": [LLD, "-ffunction-sections", "-Wl,--gc-sections"],
    "unoptimized": ["-O0"],
    "unrolled": ["-O3", "-march=haswell", "-fcf-protection", "-fno-plt"],
    "DWARF 4": ["-gdwarf-4"],
    "DWARF 64": ["-gdwarf64"],
    "compressed": ["-gz"],
    "line tables only": ["-gline-tables-only", "-fdebug-info-for-profiling"],
    "flow-sensitive": ["-mllvm", "-enable-fs-discriminator"],
    "split functions": [LLD, "-fbasic-block-sections=all"],
    "split DWARF 4": [SPLIT, "-gdwarf-4"],
    "split DWARF with inlining": [SPLIT, "-fsplit-dwarf-inlining"],
}


class Builds(ProfgenCase):
    def check(self, program, *flags, binary=None, rounds=60, **recording):
        capture = record([program, rounds], program.with_name("capture"), stacks=1, period=500,
                         **recording)
        self.assert_as_llvm(binary or program, capture, "--ignore-stack-samples", *flags)
        self.assertGreater(len(totals(self.assert_as_llvm(binary or program, capture, *flags))), 1)
        return capture

    def apart(self, name):
        folder = self.folder / re.sub(r"\W", "-", name)
        folder.mkdir()
        return folder / "subject"

    def test_flags_of_clang(self):
        for index, (name, flags) in enumerate(BUILDS.items()):
            for kind in "lines", "probes":
                with self.subTest(name, kind=kind):
                    self.check(
                        compile_subject("subject.c", kind, self.apart(f"{index}{kind}"), *flags))

    def test_folded_functions(self):
        program = compile_subject("twins.c", "lines", self.apart("folded"), LLD, "-Wl,--icf=all",
                                  "-ffunction-sections")
        capture = record([program], program.with_name("capture"), period=500)
        one = r"(?m)^one:.*\n( .*\n)+"
        self.assert_same_text(re.search(one, self.ours(program, capture))[0],
                              re.search(one, self.llvm(program, capture).stdout)[0])

    def test_gcc(self):
        for index, flags in enumerate([[], ["-flto"], [SPLIT], ["-gdwarf-3"]]):
            with self.subTest(flags):
                self.check(self.build(self.apart(f"gcc{index}"), *OPTIMIZED, *flags,
                                      HERE / "subject.cc", compiler="g++"), rounds=20)

    def two_units(self, name, kind, *flags):
        program = self.apart(name)
        other = ["-Dmain=other_main", "-c", *flags]
        compile_subject("subject.c", kind, program.with_name("other.o"), *other)
        caller = self.save("caller.c", """int other_main(int, char **);
            __attribute__((constructor)) static void first(void) {
                other_main(2, (char *[]){"", "40"});
            }""")
        compile_subject(str(caller), kind, program.with_name("caller.o"), "-c", *flags)
        return compile_subject("subject.cc", kind, program, "other.o", "caller.o", LLD, *flags)

    def test_link_time_optimization(self):
        for kind, flags in [("lines", ["-flto=thin"]), ("probes", ["-flto=thin", SPLIT]),
                            ("lines", ["-flto", SPLIT]), ("probes", ["-flto"])]:
            with self.subTest(kind=kind, flags=flags):
                self.check(self.two_units(kind + "".join(flags), kind, *flags), rounds=20)

    def test_packages_of_split_dwarf(self):
        for version in "-gdwarf-4", "-gdwarf-5":
            with self.subTest(version):
                program = self.two_units(version, "lines", SPLIT, version)
                package = program.with_name("elsewhere.dwp")
                run(tool("llvm-dwp-19"), "-e", program, "-o", package)
                for each in program.parent.glob("*.dwo"):
                    each.unlink()
                capture = self.check(program, "--dwp", package, rounds=20)
                self.assertIn("split DWARF of 3 units is missing",
                              self.attempt(program, capture, status=1).stderr)
                package.rename(f"{program}.dwp")
                self.assert_as_llvm(program, capture)

    def test_a_missing_dwo_file_is_reported_and_a_moved_one_is_found(self):
        program = self.two_units("moved", "lines", SPLIT)
        expected = self.ours(program, capture := self.check(program, rounds=20))
        folder = program.parent.rename(self.folder / "moved-on")
        program, capture = folder / program.name, folder / capture.name
        self.assert_same_text(self.ours(program, capture), expected)
        (folder / "other.dwo").unlink()
        self.assertRegex(self.attempt(program, capture).stderr, "1 unit is missing.*other.dwo")

    def test_separate_debug_information(self):
        program = compile_subject("subject.c", "probes", self.apart("separate"))
        debug = program.with_name("subject.dbg")
        run("objcopy", "--only-keep-debug", program, debug)
        run("objcopy", "--strip-debug", program)
        capture = self.check(program, "--debug-binary", debug)
        expected = self.ours(program, capture, "--debug-binary", debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
        self.assert_same_text(self.ours(program, capture), expected)

    def test_shared_library(self):
        for kind, linker in ("lines", "-fuse-ld=bfd"), ("probes", LLD):
            with self.subTest(kind):
                library = self.apart(f"shared-{kind}").with_name("libsubject.so")
                compile_subject("subject.c", kind, library, "-shared", "-fPIC", linker)
                self.check(self.build(library.with_name("host"), library), binary=library)

    def test_several_executable_segments(self):
        script = self.save("far.ld", "SECTIONS { .far 0x5000000 : { *(.text.*last_stop* "
                           ".text.*fibonacci*) } } INSERT AFTER .bss;")
        for kind in "lines", "probes":
            with self.subTest(kind):
                program = compile_subject("subject.c", kind, self.apart(f"far-{kind}"),
                                          "-ffunction-sections", f"-Wl,-T,{script}")
                capture = self.check(program)
                self.assertEqual(capture.read_text().count(f"r-xp {program}\n"), 2)
                self.assertRegex(self.ours(program, capture), r"fibonacci\S*:[1-9]")

    def test_aarch64(self):
        for source, kind in [("subject.c", "lines"), ("subject.c", "probes"),
                             ("subject.cc", "lines")]:
            with self.subTest(source=source, kind=kind):
                program = compile_subject(source, kind, self.apart(f"arm-{source}-{kind}"), LLD,
                                          f"--target={AARCH64.triple}",
                                          "-mbranch-protection=standard", "-mno-outline-atomics")
                self.check(program, emulator=AARCH64.emulator(), rounds=30)

    def test_instructions_are_those_that_llvm_finds(self):
        """libc and libstdc++ have vector code, atomics and hand-written assembly."""
        program = compile_subject("subject.cc", "lines", self.apart("decoded"), "-static")
        listing = run(tool("llvm-profgen-19"), "--binary", program, "--show-disassembly-only",
                      "-o", "/dev/null").stdout
        expected = []
        for address, words in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.MULTILINE):
            flow = re.search(r"\b(callq|retq|jmpq|jmp)\b|$", words)[1] or "on"
            expected.append(f"{address} {flow}")
        self.assertGreater(len(expected), 100_000)
        self.assert_same_text(run(BUILD / "tests/profgen/print_instructions", program).stdout,
                              "\n".join(expected) + "\n")


if __name__ == "__main__":
    unittest.main()
