"""Where the agent can be harmless it enters. Elsewhere the program runs as it would, and is named."""

import os
import re
import shutil
import unittest
from pathlib import Path

from harness import LIBDIR, PROGRAM, run, system_file, tool
from profiles import Profile, ProfileCase
from reports import WITH_SCENARIOS, ReportCase, names, thread_named

SOURCE = Path(__file__).with_name("confined.c")
CRASH = os.environ | {"CRASH": "1"}
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
as_root = unittest.skipUnless(os.getuid() == 0, "only root can change its user")


class Admission(ProfileCase, ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.folder.chmod(0o755)
        cls.program = cls.build("confined", *WITH_SCENARIOS, SOURCE)

    def expect_sampled(self, *command, **settings):
        profile = self.record(*command, **settings)
        self.assertEqual(profile.stdout, "served\n")
        self.assertGreater(profile.time_in(";serve$"), 10, profile.summary)
        self.assertNotIn("Note", profile.summary)
        return profile

    def expect_named(self, note, *command, **settings):
        """Neither we nor the dynamic linker print before the summary."""
        profile = self.record(*command, **settings)
        self.assertEqual(profile.stdout, run(*command, **settings).stdout)
        self.assertRegex(profile.summary, rf"(?s)^[\d.]+ s .*\nNote: [^\n]*{note}")
        return profile

    def expect_caught(self, *command, catcher=PROGRAM, **settings):
        report = self.crash(catcher, "catch", "--", *command, status=139, env=CRASH, **settings)
        self.assertRegex(report["run"].stderr, "SIGSEGV in serve at ")
        self.assertRegex(report["signature"], r"^SIGSEGV \| serve")
        return report

    def copy_of_installation(self, mode):
        home = self.new_folder()
        home.chmod(mode)
        shutil.copytree(LIBDIR / "framewright", home / LIBDIR.name / "framewright")
        (home / "bin").mkdir()
        return shutil.copy(PROGRAM, home / "bin")

    def test_a_filter_that_allows_the_agents_calls_changes_nothing(self):
        self.assertIn("perf task clock", self.expect_sampled(self.program, "forbids_perf").summary)
        self.expect_sampled(self.program, "forbids_perf", self.program)
        self.expect_caught(self.program, "forbids_perf")

    def test_the_agent_leaves_before_a_filter_that_forbids_one(self):
        self.expect_named("confined installs a seccomp filter that forbids timer_create", self.program,
                          "forbids_timers")
        self.expect_named("forbids timer_create", self.program, "forbids_timers", self.program)
        self.expect_named("confined enters strict seccomp mode", self.program, "is_strict")
        self.expect_named("confined enters strict seccomp mode", self.program, "is_strict_by_handle")
        self.expect_named("forbids rt_sigprocmask", self.program, "forbids_masks")
        before = self.expect_named("forbids rt_sigreturn", self.program, "forbids_sigreturn")
        self.assertGreater(before.time_in(";forbids_sigreturn;serve"), 10)

    def test_a_filter_around_record_is_tried_first(self):
        output = self.folder / "inherited.folded"
        command = [PROGRAM, "record", "-o", output, self.program]
        profile = Profile(output, run(self.program, "forbids_perf", *command))
        self.assertIn("by CPU timers", profile.summary)
        profile = Profile(output, run(self.program, "forbids_timers", *command))
        self.assertEqual(profile.stdout, "served\n")
        self.assertIn("inherits a seccomp filter that forbids timer_create", profile.summary)

    def test_another_libc_or_an_older_glibc_runs_unsampled_and_is_caught_from_outside(self):
        linker = self.folder / "old-ld.so"
        linker.write_bytes(re.sub(rb"release version 2\.\d\d", b"release version 2.17",
                                  system_file("ld-linux-x86-64.so.2").read_bytes()))
        linker.chmod(0o755)
        old = self.build("old", *WITH_SCENARIOS, SOURCE, f"-Wl,--dynamic-linker={linker}")
        musl = self.build("musl", *WITH_SCENARIOS, SOURCE, "-idirafter", "/usr/include", "-idirafter",
                          "/usr/include/x86_64-linux-gnu", compiler="musl-gcc")
        for program, note in (old, "or with a glibc before 2."), (musl, "musl is linked with musl"):
            self.expect_named(note, program)
            self.assertIn("watched from outside", self.expect_caught(program)["run"].stderr)

    def test_an_emulators_guest_runs_without_the_agent(self):
        self.expect_named("qemu-x86_64 is an emulator", tool("qemu-x86_64"), self.program)

    def test_a_sanitizer_with_options_of_its_own_is_sampled(self):
        self.expect_sampled(self.build("checked", *WITH_SCENARIOS, SOURCE, "-fsanitize=address"))

    def test_new_namespaces_are_entered(self):
        for flags in "-ri", "-rn", "-rinmpf --mount-proc":
            with self.subTest(flags):
                command = [tool("unshare"), *flags.split(), "sh", "-c", f"{self.program}; exit $?"]
                self.assertIn("by the perf task clock", self.expect_sampled(*command).summary)
                self.assertNotIn("from outside", self.expect_caught(*command)["run"].stderr)
        self.assertEqual([path for path in Path("/dev/shm").glob("framewright-*") if not os.listdir(path)], [])

    def test_a_sandbox_with_its_own_proc_and_a_read_only_shm_is_named(self):
        script = f"mount -o remount,bind,ro /dev/shm && {self.program}; exit $?"
        command = [tool("unshare"), "-rmpf", "--mount-proc", "sh", "-c", script]
        self.expect_named("neither /proc nor a writable /dev/shm", *command)
        self.expect_caught(*command)

    @as_root
    def test_another_user_is_entered_if_it_can_read_the_agent(self):
        public, private = self.copy_of_installation(0o755), self.copy_of_installation(0o700)
        self.assertNotIn("from outside", self.expect_caught(*AS_NOBODY, self.program, catcher=public)["run"].stderr)
        self.assertIn("from outside", self.expect_caught(*AS_NOBODY, self.program, catcher=private)["run"].stderr)
        output = self.folder / "other.folded"
        profile = Profile(output, run(private, "record", "-o", output, *AS_NOBODY, self.program))
        self.assertRegex(profile.summary, r"(?s)^[\d.]+ s .*confined cannot read the agent's file")

    def test_a_program_that_enters_a_jail_keeps_its_names_and_its_threads(self):
        home = self.new_folder()
        (home / "jail").mkdir()
        command = [tool("unshare"), "-r", "env", "-C", home, self.program, "enters_jail"]
        self.expect_sampled(*command)
        self.assertIn(" wait_for_ever ", names(thread_named(self.expect_caught(*command), "idle")))

    def test_a_jail_without_the_agents_file_is_not_entered(self):
        jail = self.new_folder()
        libraries = re.findall(r"(/\S+) \(", run("ldd", self.program).stdout)
        run("cp", "--parents", "-L", self.program, *libraries, jail)
        command = [tool("unshare"), "-r", tool("chroot"), jail, self.program]
        self.expect_named("confined cannot read the agent's file", *command)
        self.expect_caught(*command)

    def test_record_and_catch_nest_either_way(self):
        output = self.folder / "nested.folded"
        self.expect_caught(PROGRAM, "record", "-o", output, self.program)
        self.assertIn(";serve ", output.read_text())
        result = self.crash(PROGRAM, "record", "-o", output, PROGRAM, "catch", self.program, status=139, env=CRASH)
        self.assertGreater(Profile(output, result["run"]).time_in(";serve$"), 10)
        outer = self.record(PROGRAM, "record", "-o", output, self.program)
        self.assertIn("runs inside a nested command of this kind", outer.summary)


if __name__ == "__main__":
    unittest.main()
