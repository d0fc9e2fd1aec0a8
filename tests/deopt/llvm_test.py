"""Deoptimization through llc's stack maps."""

import struct
import unittest
from pathlib import Path

from binaries import section_of
from bundles import ONE_VALUE, compile_ir, exiting_module, module
from harness import BUILD, Case, run

HERE = Path(__file__).parent
IN_REGISTERS = ["-use-registers-for-deopt-values", "-max-registers-for-gc-values=4",
                "-fixup-allow-gcptr-in-csr"]


class Bundles:
    def test_random_chains_give_what_interpretation_does(self):
        for seed, flags in enumerate([["-O2"], ["-O2", *IN_REGISTERS],
                                      ["-O1", "-function-sections"]]):
            with self.subTest(flags):
                text, lines, results = module(seed, [*range(1, 17), *[1, 2] * 8])
                compiled = compile_ir(text, self.folder / "chains.o", *self.flags, *flags)
                self.assertEqual(run(*self.host, compiled, input=lines).stdout.split(), results)

    def test_statepoints_objects_a_flag_and_a_constructor(self):
        for flags in [], IN_REGISTERS:
            compiled = compile_ir((HERE / "managed.ll").read_text(), self.folder / "managed.o",
                                  *self.flags, *flags,
                                  passes="always-inline,rewrite-statepoints-for-gc")
            self.assertEqual(run(*self.host, compiled, "managed").stdout, "constructor\n")


class Native(Bundles, Case):
    host = [BUILD / "tests/deopt/deopt_llvm_host"]
    flags = []

    def test_macho(self):
        text, lines, results = module(9, [1, 3, 5])
        compiled = compile_ir(text, self.folder / "macho.o", "-mtriple=x86_64-apple-macos11",
                              "-emit-dwarf-unwind=always")
        self.assertEqual(run(*self.host, compiled, input=lines).stdout.split(), results)

    def exiting(self, *parts):
        return compile_ir(exiting_module(*parts), self.folder / "f.o")

    def test_a_constructor_invalidates_its_unit_and_no_destructor_runs(self):
        lists = "".join(f"""
            @llvm.global_{kind} = appending global [1 x {{ i32, ptr, ptr }}]
                [{{ i32, ptr, ptr }} {{ i32 65535, ptr @main, ptr null }}]"""
                        for kind in ("ctors", "dtors"))
        compiled = compile_ir(exiting_module("i64 9, i32 1, i32 0") + lists, self.folder / "f.o")
        self.assertEqual(run(*self.host, compiled, "managed", "invalid").stdout, "constructor\n")

    def test_a_bundle_that_breaks_the_convention_is_refused(self):
        for bundle, cause in [("i64 %x", "does not begin with a constant"),
                              ("i64 1, i32 0, i32 2, i32 1, i64 %x", "ends inside a frame"),
                              ("i64 1, i32 0, i32 1, i32 9, i64 %x", "unknown type"),
                              ("i64 1, i32 0, i32 1, i32 5, i32 0", "missing object"),
                              ("i64 1, i32 0, i32 1, i32 5, i32 0, i64 2, i32 0, i32 0, "
                               "i64 3, i32 -1, i32 0", "missing object")]:
            self.assertRegex(run(*self.host, self.exiting(bundle), status=1).stderr,
                             f"f.o: offset 0x[0-9a-f]+: the stack map: .*{cause}")
        without_table = self.exiting("i64 1, i32 0, i32 0", "nounwind")
        self.assertIn("uwtable", run(*self.host, without_table, status=1).stderr)

    def test_a_corrupt_stack_map_is_an_error_with_its_offset(self):
        compiled = self.exiting(ONE_VALUE)
        start = section_of(compiled, ".llvm_stackmaps").offset
        contents, record = compiled.read_bytes(), 40
        value = record + 16 + 7 * 12
        for at, form, number, blamed, cause in [
            (0, "B", 2, 0, "version"),
            (4, "I", 1000, 0, "ends inside its functions"),
            (12, "I", 2, 0, "fewer records"),
            (32, "Q", 2, 16, "more records"),
            (record + 8, "I", 2, record, "no call ends there"),
            (record + 8, "I", 1 << 20, record, "none of the unit's functions"),
            (record + 14, "H", 900, record, "ends inside a record"),
            (record + 16 + 2 * 12 + 8, "I", 6, record, "fewer values"),
            (value, "B", 6, value, "unknown kind"),
            (value, "B", 5, value, "missing constant"),
            (value + 2, "H", 16, value, "wider than 8"),
            (value + 4, "H", 300, value, "base is neither"),
            (value + 8, "i", -8, value, "outside its frame"),
            (value + 8, "i", 8192, value, "outside its frame"),
        ]:
            changed = bytearray(contents)
            struct.pack_into(f"<{form}", changed, start + at, number)
            compiled.write_bytes(changed)
            self.assertRegex(run(*self.host, compiled, status=1).stderr,
                             f"f.o: offset {start + blamed:#x}: the stack map: .*{cause}")


if __name__ == "__main__":
    unittest.main()
