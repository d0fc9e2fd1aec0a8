"""What gdb, perf, profiles and a shadow stack make of loaded objects."""

import os
import unittest

from debuggers import backtrace, gdb, perf_stacks
from harness import WITH_CORE, WITH_SUPPORT, run, system_file
from objects import HERE, ObjectCase
from profiles import ProfileCase
from stepping import SteppingCase


class Debugging(ObjectCase, ProfileCase, SteppingCase):
    def expect_profiled(self, pattern, *command):
        profile = self.record(*command)
        self.assertGreater(profile.time_in(pattern), 30, profile.stacks)
        self.assertGreater(profile.complete, 95)

    def test_dwarf_reaches_gdb_and_profiles(self):
        for compiler, flags in [("gcc", "-g"), ("gcc", "-gdwarf-4 -ffunction-sections -gz"),
                                ("clang-19", "-g"), ("clang-19", "-g -ffunction-sections")]:
            with self.subTest(compiler=compiler, flags=flags):
                guest = self.compile("guest.c", "-O2", "-fPIC", *flags.split(), compiler=compiler)
                output = gdb(["break guest.c:6", "run", "bt", "print limit"], self.host, guest)
                self.assertEqual(backtrace(output)[:3],
                                 ["count_up guest.c:6", "work guest.c:13", "main guest.c:19"])
                self.assertIn("$1 = 200000000", output)
                self.expect_profiled(";main;.*main;work;count_up$", self.host, guest)

    def test_without_dwarf_they_have_the_names(self):
        for flag in "-fPIC", "--macos":
            with self.subTest(flag=flag):
                guest = self.compile("guest.c", "-O2", flag, compiler="clang-19")
                frames = backtrace(gdb(["break work", "run", "bt"], self.host, guest))
                self.assertEqual(frames[:2], ["work", "main"])
                self.assertRegex(frames[-1], "^main host.cc")
                self.expect_profiled(";main;.*main;work$", self.host, guest)

    def test_the_host_describes_a_function_that_has_no_table(self):
        main = self.folder / "main.c"
        main.write_text("void described(void), other(void); int main(int n) { n > 1 ? other() : described(); }")
        source = self.folder / "bare.c"
        source.write_text("void host_throw(void); void described(void) { host_throw(); } void other(void) { host_throw(); }")
        objects = [self.build("bare.o", "-c", "-fPIC", "-fcf-protection=none", "-fno-asynchronous-unwind-tables", source),
                   self.build("main.o", "-c", "-fPIC", main)]
        self.assertEqual(run(self.host, *objects).stdout, "the host caught: from the host\n")
        self.assertIn("terminate called", run(self.host, *objects, "--", "other", status=-6).stderr)

    def test_perf_unwinds_through_an_object(self):
        for flags in "-O2 -ffunction-sections", "-O2", "-Os", "-O2 --macos":
            with self.subTest(flags=flags):
                guest = self.compile("guest.c", "-fPIC", *flags.split(), compiler="clang-19")
                stacks, _ = perf_stacks(self.folder, self.host, guest, FRAMEWRIGHT_JIT="jitdump")
                self.assertRegex(stacks.most_common(1)[0][0], "^work main .*_start$")

    def test_an_object_that_llvm_has_linked_is_handed_over(self):
        module = self.build("guest.ll", "-O2", "-g", "-S", "-emit-llvm", HERE / "guest.c",
                            compiler="clang-19")
        host = self.build("llvm_host", "-O1", WITH_SUPPORT, HERE / "llvm_host.c", "-rdynamic",
                          *WITH_CORE, system_file("libLLVM.so.19.1"))
        self.assertEqual(run(host, module).stdout, "- work main - - - - ")
        self.expect_profiled(";main;main;work;count_up$", host, module)

    def test_a_loaded_object_is_right_at_every_instruction(self):
        host = self.build_stepped(self.host_object, "-rdynamic", compiler="g++")
        first = self.compile("sharing.cc", "-O2", "-fPIC", "-DPART=first", compiler="g++")
        second = self.compile("features.c", "-O2", "-fPIC", name="second.o")
        self.expect_right(host, first, second, env=os.environ | {"FRAMEWRIGHT_JIT": ""})


if __name__ == "__main__":
    unittest.main()
