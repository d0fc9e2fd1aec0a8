"""What gdb, perf and `framewright record` show of generated code."""

import os
import re
import unittest
from pathlib import Path

from debuggers import backtrace, gdb, perf_stacks
from harness import BUILD, SOURCE, WITH_CORE, WITH_SHARED_CORE, run
from profiles import WITH_SPIN, ProfileCase

HERE = Path(__file__).parent
PLACEMENTS = ["allocated", "reserved", "elsewhere"]
NESTED = ["inlined lib.js:31", "inner main.js:12", "inlined lib.js:31", "outer main.js:12"]


class Tools(ProfileCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = [*WITH_SPIN, "-fno-optimize-sibling-calls", "-fno-ipa-sra", "-fno-ipa-cp", "-c"]
        cls.compiled = cls.build("scenarios.o", *flags, WITH_CORE[0], HERE / "scenarios.c")
        cls.program = cls.build("scenarios", cls.compiled, *WITH_CORE)
        cls.shared = cls.build("shared", cls.compiled, *WITH_SHARED_CORE)

    def take_maps(self, printed):
        """The names in the map file of each process that printed its id."""
        paths = [Path(f"/tmp/perf-{pid}.map") for pid in re.findall(r"^\d+$", printed, re.M)]
        maps = [re.findall(r"(?m)^[0-9a-f]+ [0-9a-f]+ (.*)\n", path.read_text()) for path in paths]
        for path in paths:
            path.unlink()
        return maps


class Gdb(Tools):
    def expect_nested(self, *program, **variables):
        output = gdb(["break busy", "run", "bt"], *program, **variables)
        frames = [frame for frame in backtrace(output) if "spin" not in frame.split()[0]]
        self.assertEqual(frames[-6:-2], NESTED, output)
        self.assertRegex(frames[-1], "^main scenarios.c")
        return output

    def test_bt_has_names_lines_and_inlined_frames(self):
        for placement in PLACEMENTS:
            self.expect_nested(self.program, "nested", placement)
        self.expect_nested(self.shared, "nested")

    def test_it_sees_what_was_published_before_it_was_switched_on(self):
        folder = str(self.folder)
        self.take_maps(
            self.expect_nested(self.program, "enabled_late", FRAMEWRIGHT_JIT="", JITDUMPDIR=folder))

    def test_a_breakpoint_by_name_or_line_lasts_while_neighbours_come_and_go(self):
        commands = ["break target", "ignore 1 99", "break main.js:13", "ignore 2 99", "run",
                    "info breakpoints", "info functions numbered_"]
        output = gdb(commands, self.program, "regrouped")
        self.assertEqual(re.findall(r"already hit (\d+)", output), ["4", "44"], output)
        listed = set(map(int, re.findall(r"numbered_(\d+)\(", output)))
        self.assertEqual(listed, {number for number in range(40) if number % 3 != 1})

    def test_a_breakpoint_leaves_no_trace_in_the_next_code_at_its_address(self):
        output = gdb(["break old", "run", "continue"], self.program, "overwritten")
        self.assertRegex(output, "(?s)Breakpoint 1, .*intact")

    def test_two_jits_may_share_a_page(self):
        output = gdb(["break stop_here", "run", *["bt 2", "continue"] * 4], self.program,
                     "interleaved")
        self.assertEqual(backtrace(output)[1::2], ["f0", "f1", "f2", "f3"])

    def test_each_function_is_seen_as_soon_as_it_is_published(self):
        output = gdb(["break stop_here", "run", *["bt 3", "continue"] * 44], self.program,
                     "regrouped")
        names = [frame.split()[0] for frame in backtrace(output)[2::3]]
        self.assertEqual([name for name in names if name != "target"],
                         [f"numbered_{number}" for number in range(40)])

    def test_another_jit_may_define_the_descriptor(self):
        other = self.build("other.o", "-c", SOURCE / "tests/unwind/stepping/library.c")
        for core in WITH_CORE, WITH_SHARED_CORE:
            program = self.build("two", self.compiled, HERE / "other_jit.c", *core)
            self.expect_nested(program, "nested", OTHER_OBJECT=str(other))
            listing = gdb(["break busy", "run", "maint info jit"], program, "nested",
                          OTHER_OBJECT=str(other))
            self.assertRegex(listing, rf"0x\w+ +{other.stat().st_size}\b")


class Perf(Tools):
    def expect_mostly(self, stacks, pattern, least=20):
        busy = {stack: count for stack, count in stacks.items() if "busy" in stack}
        right = sum(count for stack, count in busy.items() if re.search(pattern, stack))
        self.assertGreater(right, least, stacks)
        return right, sum(busy.values())

    def test_dwarf_call_graphs_pass_through_generated_code(self):
        for placement in PLACEMENTS:
            stacks, _ = perf_stacks(self.folder, self.program, "nested", placement,
                                    FRAMEWRIGHT_JIT="jitdump")
            self.assertEqual(*self.expect_mostly(stacks, "busy inner outer nested main .*_start$"))

    def test_they_pass_through_functions_that_touch_each_other(self):
        stacks, _ = perf_stacks(self.folder, self.program, "touching", FRAMEWRIGHT_JIT="jitdump")
        self.assertEqual(*self.expect_mostly(stacks, "busy high middle low touching .*_start$"))

    def test_frames_have_lines(self):
        stacks, printed = perf_stacks(self.folder, self.program, "nested", fields="ip,sym,srcline",
                                      FRAMEWRIGHT_JIT=" Perf,\r\n")
        self.expect_mostly(stacks, r"inner lib.js:31 outer lib.js:31 nested")
        self.assertEqual(self.take_maps(printed), [["inner", "outer"]])

    def test_an_address_used_twice_has_both_names(self):
        stacks, _ = perf_stacks(self.folder, self.program, "reused", FRAMEWRIGHT_JIT="jitdump")
        for name in "first", "second":
            self.expect_mostly(stacks, f"busy {name} ")

    def test_the_map_file_names_code_in_a_parent_and_its_child(self):
        stacks, printed = perf_stacks(self.folder, self.program, "forked", inject=False,
                                      FRAMEWRIGHT_JIT="perf-map")
        self.assertEqual(self.take_maps(printed), [["shared", "parents"], ["shared", "childs"]])
        self.assertEqual(*self.expect_mostly(stacks, "busy shared", least=60))

    def test_a_child_keeps_its_code_where_no_page_may_become_executable(self):
        if run(self.program, "forked_under_mdwe", status=None).returncode == 77:
            self.skipTest("PR_SET_MDWE needs Linux 6.3")
        stacks, printed = perf_stacks(self.folder, self.program, "forked_under_mdwe", inject=False,
                                      FRAMEWRIGHT_JIT="perf-map")
        self.assertEqual(self.take_maps(printed), [["shared", "parents"], ["shared", "childs"]])
        self.assertEqual(*self.expect_mostly(stacks, "busy shared", least=60))

    def test_the_map_file_shares_no_descriptor_with_the_program(self):
        printed = run(self.program, "descriptors_reused").stdout
        self.assertEqual(self.take_maps(printed), [["first", "second"]])

    def test_a_child_has_a_jitdump_file_of_its_own(self):
        stacks, printed = perf_stacks(self.folder, self.program, "forked",
                                      FRAMEWRIGHT_JIT="jitdump")
        for pid, name in zip(printed.split(), ["parents", "childs"], strict=True):
            self.assertEqual(len(list(self.folder.glob(f"*/jit-{pid}.dump"))), 1)
            self.expect_mostly(stacks, f"busy shared {name} forked main")

    def test_a_name_stays_on_its_line(self):
        environment = os.environ | {"FRAMEWRIGHT_JIT": "perf-map"}
        [[name]] = self.take_maps(run(self.program, "oddly_named", env=environment).stdout)
        self.assertRegex(name, r"^two.+lines [^\x1b]+\[2J <b>;$")

    def test_a_wrong_setting_is_named(self):
        for variables, cause in [
            ({"FRAMEWRIGHT_JIT": "gdb,pref"}, 'FRAMEWRIGHT_JIT: "pref" is none of'),
            ({"FRAMEWRIGHT_JIT": "jitdump", "JITDUMPDIR": "/absent"}, "/absent: cannot make"),
        ]:
            result = run(self.program, "nested", env=os.environ | variables, status=1)
            self.assertIn(cause, result.stderr)


class Record(Tools):
    def test_a_profile_has_inlined_frames_whichever_copy_published_them(self):
        stripped = self.build("stripped", self.compiled, *WITH_CORE, "-s", "-Wl,--gc-sections")
        cases = [(self.program, placement) for placement in PLACEMENTS]
        for program, placement in [*cases, (self.shared, "allocated"), (stripped, "allocated")]:
            profile = self.record(program, "nested", placement)
            self.expect_time(profile, "__libc_start_main.*;outer;inlined;inner;inlined;", 150)
            self.assertGreater(profile.complete, 99)

    def test_an_address_used_twice_has_the_right_name_both_times(self):
        for placement in PLACEMENTS:
            profile = self.record(self.program, "reused", placement)
            for name in "first", "second":
                self.expect_time(profile, f";main;reused;{name};inlined;busy", 150)

    def test_a_parent_and_its_child_keep_their_own_names(self):
        profile = self.record(self.program, "forked")
        for name in "parents", "childs":
            self.expect_time(profile, f";forked;{name};inlined;shared;inlined;busy", 150)

    def test_native_generated_and_interpreted_frames_come_in_call_order(self):
        profile = self.record(self.program, "interpreted")
        self.expect_time(
            profile, ";interpret_on_thread;interpret;script;helper;outer;inlined;reenter;"
            "interpret;callback;inner;inlined;busy", 150)
        self.expect_time(profile, ";main;interpreted;.*busy", 300)

    def test_a_function_whose_lines_take_too_long_to_save_keeps_its_name(self):
        self.expect_time(self.record(self.program, "huge"), ";huge;vast;busy", 150)

    def test_a_raw_profile_needs_nothing_of_the_process(self):
        raw = self.folder / "raw.fwp"
        self.record(self.program, "oddly_named", options=["-o", raw])
        self.expect_time(self.report(raw), ";oddly_named;two.+lines [^\x1b;]+;inlined;busy", 150)


class Example(ProfileCase):
    program = BUILD / "examples/tiny_jit"

    def test_every_tool_sees_its_frames(self):
        self.assertRegex(run(self.program).stdout, r"^caught at \d+: the number is too large")
        profile = self.record(self.program)
        self.assertGreater(profile.time_in(";main;interpret.*;script;journey;leap;step;check"), 20)
        frames = backtrace(gdb(["break check", "run", "bt"], self.program))
        self.assertEqual([frame.split()[0] for frame in frames],
                         ["check", "step", "leap", "journey", "interpret", "main"])
        stacks, _ = perf_stacks(self.folder, self.program, FRAMEWRIGHT_JIT="jitdump")
        self.assertRegex(stacks.most_common(1)[0][0], "^check journey interpret main")

    def test_publishing_costs_under_15_lines(self):
        lines = (SOURCE / "examples/tiny_jit.cc").read_text().splitlines()
        marked = [line for line in lines if line.endswith("// publishing")]
        self.assertLess(len(marked), 15)
        self.assertEqual([line for line in lines if "fw_frame" in line and line not in marked], [])


if __name__ == "__main__":
    unittest.main()
