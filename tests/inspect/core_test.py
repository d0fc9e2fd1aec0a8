"""`framewright stack --core`, on the cores of the kernel and of gdb."""

import os
import shutil
import unittest
from resource import RLIM_INFINITY
from signal import SIGABRT, SIGSEGV

from harness import PROGRAM, SOURCE, framewright, run, tool
from reports import MIXED_STACK, WITH_SCENARIOS, core_limit, names, read_stacks
from waiters import WAITER, WaiterCase, plain_core


class Core(WaiterCase):
    def test_frames_agree_with_gdb(self):
        programs = [self.program, self.build_waiter("waiter-static", "-static"),
                    self.build_waiter("waiter-fixed", "-no-pie", "-Wl,--build-id=none")]
        for program in programs:
            for make in self.dump, self.gcore:
                with self.subTest(program.name, by=make.__name__):
                    core = make(program, "plain")
                    report = read_stacks("--core", core)
                    self.expect_same_as_gdb(report, program, core)
                    self.assertEqual(report["notes"], [])
                    self.assertEqual(report["signature"], None if make == self.gcore
                                     else "SIGSEGV | bad_write | serve | plain | main")

    def test_the_core_of_a_reported_crash_has_the_original_signal_and_frames(self):
        program = self.build("crashes", *WITH_SCENARIOS, SOURCE / "tests/crash/crashes.c",
                             "-DWITH_LIBRARY", f"-I{SOURCE}/include", plain_core())
        for name, signal in ("bad_write", SIGSEGV), ("failed_assertion", SIGABRT):
            report = self.crash(program, name, status=-signal, preexec_fn=core_limit(RLIM_INFINITY))
            [core] = report["raw"].parent.glob("core*")
            self.expect_same_as_gdb(report, program, core, own="crashes")
            later = read_stacks("--core", core)
            self.assertEqual(later["registers"][0], report["registers"][0])
            for key in "number", "code", "address":
                self.assertEqual(later["signal"][key], report["signal"][key])
            self.assertEqual(later["signature"], report["signature"])

    def test_generated_and_interpreted_frames_and_phases(self):
        for make in self.dump, self.gcore:
            report = read_stacks("--core", make(self.program, "generated"))
            main, script = report["threads"]
            self.assertIn(f" serve {MIXED_STACK} generated main ", names(main))
            self.assertIn(f" wait_for_ever {MIXED_STACK} wait_in_script ", names(script))
            self.assertEqual(script["phases"], [{"what": "running", "subject": "main.js"}])
            self.assertEqual(report["annotations"], {"tier": "2"})

    def test_files_that_have_moved_or_changed(self):
        folder, root = self.new_folder(), self.new_folder()
        program, library = (shutil.copy(each, folder) for each in (self.program, self.library))
        core = self.dump(program, "in_library", library)
        whole = " bad_write serve call_back in_library main "
        shutil.move(folder, moved := root / folder.relative_to("/"))
        self.assertIn(program, str(read_stacks("--core", core)["notes"]))
        for options in ["--sysroot", root], ["--debug-dir", moved]:
            self.assertIn(whole, names(read_stacks("--core", core, *options)["threads"][0]))
        report = read_stacks("--core", core, "--exe", self.program)
        self.assertRegex(names(report["threads"][0]), r"^ bad_write serve \?\? ")
        self.assertIn(library, str(report["notes"]))
        folder.mkdir()
        self.build(library, "-shared", WAITER.with_name("library.c"))
        report = read_stacks("--core", core, "--exe", self.program)
        self.assertRegex(names(report["threads"][0]), r"^ bad_write serve \?\? ")
        self.assertRegex(str(report["notes"]), f"{library}: .*build ID")
        self.assertTrue(all(each["build_id"] for each in report["modules"]))
        other = self.build_waiter("other", "-O1")
        self.assertRegex(framewright("stack", "--core", core, "--exe", other, status=1).stderr,
                         f"{other}: .*the program of {core}")

    def test_a_rebuilt_program_without_a_build_id_is_not_believed(self):
        program = self.build_waiter("nameless", "-Wl,--build-id=none")
        core = self.dump(program, "plain")
        self.build_waiter("nameless", "-Wl,--build-id=none", "-O0")
        report = read_stacks("--core", core)
        self.assertIn("not the file that was loaded", str(report["notes"]))
        self.assertRegex(names(report["threads"][0]), r"^ \?\? ")

    def test_a_program_without_a_build_id_that_is_newer_than_its_core_is_doubted(self):
        program = self.build_waiter("touched", "-Wl,--build-id=none")
        core = self.dump(program, "plain")
        os.utime(program, (0, core.stat().st_mtime + 10))
        self.assertIn(f"{program} is newer than {core}", str(read_stacks("--core", core)["notes"]))

    def test_a_command_that_the_core_has_cut_is_marked(self):
        for argument, ending in ("short", " plain short\n"), ("x" * 100, "x...\n"):
            self.assertIn(ending, framewright("stack", "--core",
                                              self.dump(self.program, "plain", argument)).stdout)

    def test_a_truncated_core_gives_what_it_holds_and_says_so(self):
        core = self.dump(self.program, "plain")
        whole = [names(each) for each in read_stacks("--core", core)["threads"]]
        size = core.stat().st_size
        for part in size - 300000, size // 2, 200000, 30000:
            os.truncate(core, part)
            report = read_stacks("--core", core)
            self.assertIn("cut short", str(report["notes"]))
            self.assertRegex(names(report["threads"][0]), "^ bad_write ")
            for thread, all_names in zip(report["threads"], whole):
                self.assertTrue(all_names.startswith(names(thread)), thread)
                self.assertEqual(thread["complete"], names(thread) == all_names)
        for part in 500, 30, 0:
            os.truncate(core, part)
            self.assertRegex(framewright("stack", "--core", core, status=1).stderr,
                             f"{core}: .*(cut short|ends inside|empty)")

    def test_a_core_on_a_pipe_and_files_that_are_none(self):
        core = self.dump(self.program, "plain")
        self.assertIn(b"SIGSEGV in bad_write",
                      framewright("stack", "--core", "-", input=core.read_bytes(), text=False,
                                  errors=None).stdout)
        run(tool("xz"), "-0", core)
        for path, cause in [(f"{core}.xz", "compressed"), (self.program, "not a core file"),
                            (self.folder, "folder|directory"), ("absent", "No such file")]:
            self.assertRegex(framewright("stack", "--core", path, status=1).stderr,
                             f"{path}: .*({cause})")

    def test_memory_does_not_follow_the_cores_size(self):
        def peak(name):
            core = self.dump(self.program, name)
            return int(run(tool("time"), "-f", "%M", PROGRAM, "stack", "--core", core).stderr)

        self.assertLess(peak("large") - peak("plain"), 4000)


if __name__ == "__main__":
    unittest.main()
