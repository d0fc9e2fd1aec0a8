"""Runs the programs in situations/ with each way that the core has of finding modules."""

import unittest
from pathlib import Path

from harness import LIBDIR, SOURCE, Case, run, system_file, tool

HERE = Path(__file__).parent / "situations"


class Situations:
    compiler = "gcc"
    cmake_options = None
    links = []
    emulator = []
    wild_rounds = 100_000

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.libdir = LIBDIR
        if cls.cmake_options:
            build = cls.folder / "core"
            options = ["-DFRAMEWRIGHT_CORE_ONLY=ON", f"-DCMAKE_C_COMPILER={tool(cls.compiler)}"]
            run(tool("cmake"), "-S", SOURCE, "-B", build, *options, *cls.cmake_options)
            run(tool("cmake"), "--build", build, "-j2")
            cls.libdir = build / "lib"

    def program(self, source, compiler=None, flags=()):
        core = [f"-I{SOURCE}/include", self.libdir / "libframewright.a", "-pthread", *self.links]
        compiler = compiler or self.compiler
        return self.build(Path(source).stem, "-O2", *flags, HERE / source, *core,
                          compiler=compiler)

    def start(self, program, *arguments):
        return run(*self.emulator, program, *arguments)

    def libraries(self, *flags):
        source = [HERE / "framed_call.S", "-shared", *flags]
        return [
            self.build(f"frame{size}.so", f"-DFRAME_SIZE={size}", *source, compiler=self.compiler)
            for size in (24, 56)
        ]

    def test_walks_cross_signal_frames_on_any_stack_in_threads_and_children(self):
        self.start(self.program("other_stacks.c"))

    def test_wild_registers_end_a_walk_within_the_promised_stack(self):
        print(self.start(self.program("wild.c"), self.wild_rounds).stdout, end=" ")

    def test_a_corrupt_stack_may_lead_to_a_page_that_is_protected_or_being_unmapped(self):
        program = self.program("vanishing.c", flags=["-Wl,--wrap=syscall"])
        for page in "protected", "unmapped":
            for corruption in "sp", "fp", "return":
                with self.subTest(page=page, corruption=corruption):
                    self.start(program, page, corruption)

    def test_an_allocator_can_walk_from_its_first_call_to_a_threads_exit(self):
        self.start(self.program("allocator.c"), *([] if self.links else self.libraries()))


class WithLibraries(Situations):
    def test_a_library_never_gets_the_rules_of_the_one_it_replaces(self):
        program = self.program("replaced.c")
        for flag in "--build-id", "--build-id=none", "--no-eh-frame-hdr":
            with self.subTest(flag):
                self.start(program, *self.libraries(f"-Wl,{flag}"))


class WithGlibc(WithLibraries):
    def test_signal_storms_get_whole_stacks(self):
        run(self.program("storm.cc", "g++"), *self.libraries())

    def test_the_first_walk_of_a_loaded_copy_allocates_nothing(self):
        run(self.program("loaded_copy.c"), self.libdir / "libframewright.so")

    def test_files_are_found_after_a_change_of_folder_and_under_the_linker(self):
        command = self.program("moved.c"), f"./{self.libraries()[0].name}"
        run(*command, cwd=self.folder)
        run(system_file("ld-linux-x86-64.so.2"), *command, cwd=self.folder)

    def test_a_walk_makes_only_the_documented_system_calls(self):
        run(self.program("sandboxed.c"))


class Glibc(WithGlibc, Case):
    pass


class OlderGlibc(WithGlibc, Case):
    cmake_options = ["-DCMAKE_C_FLAGS=-DFW_WITHOUT_DL_FIND_OBJECT"]


class Static(Situations, Case):
    links = ["-static"]


class Musl(WithLibraries, Case):
    compiler = "musl-gcc"
    cmake_options = ["-DCMAKE_C_FLAGS=-Werror"]


if __name__ == "__main__":
    unittest.main()
