"""Habits that an observer can break give the same result alone, under `record` and under `catch`."""

import os
import re
import resource
import unittest
from pathlib import Path
from signal import SIGIO, SIGSEGV

from harness import PROGRAM, SOURCE, run, tool
from profiles import WITH_SPIN, ProfileCase
from reports import ReportCase, core_limit

HERE = Path(__file__).parent


class Habits(ProfileCase, ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.flags = [*WITH_SPIN, "-U_FORTIFY_SOURCE", "-Wl,-z,now", HERE / "habits.c"]
        cls.program = cls.build("habits", *cls.flags)

    def same(self, *words, signal=0, **settings):
        """Returns what it printed alone."""
        settings = {"cwd": self.new_folder(), "preexec_fn": core_limit(0), **settings}
        alone = run(self.program, *words, status=-signal, **settings).stdout
        for observer in ["record"], ["record", "--clock", "timer"], ["catch"]:
            with self.subTest(words[0], observer=observer):
                result = run(PROGRAM, *observer, "--", self.program, *words,
                             status=128 + signal if signal else 0, **settings)
                self.assertEqual(result.stdout, alone)
        return alone

    def test_no_descriptor_is_taken_for_a_moment(self):
        self.assertEqual(self.same("lowest_descriptor"), "0 surprises\n")

    def test_a_lock_on_the_programs_file_lasts_through_spawn_and_exec(self):
        self.assertEqual(self.same("locks_itself"), "locked\nlocked\n")

    def test_a_crash_writes_nothing_to_a_file_that_has_become_descriptor_2(self):
        data = self.folder / "data"
        self.same("reuses_standard_error", data, signal=SIGSEGV)
        self.assertEqual(data.read_text(), "data")

    def test_the_environment_and_the_auxiliary_vector_after_it_are_as_given(self):
        for environment in {}, {"LD_PRELOAD": "", "A": "1"}:
            self.assertIn("pages of 4096 bytes", self.same("shows_environment", env=environment))
        self.assertEqual(self.same("passes_environments").count("pages of 4096 bytes"), 3)

    def test_the_largest_environment_still_fits(self):
        self.assertGreater(int(self.same("fills_environment")), 20000)

    def test_no_signal_follows_an_exec_while_another_thread_is_in_vfork(self):
        static = self.build("static", *self.flags, "-static")
        self.assertEqual(self.same("executes_beside_vfork", static), "done\n")

    def test_a_full_signal_queue_brings_no_sigio_and_sampling_goes_on(self):
        self.assertEqual(self.same("fills_queue"), "alive\n")
        self.assertEqual(self.same("fills_queue_with_handler"), "0 of SIGIO\n")
        self.assertEqual(self.same("fills_queue_while_blocked"), "0 pending\n")
        self.assertGreater(self.record(self.program, "fills_queue").time_in(";work"), 110)

    def test_a_real_sigio_still_kills(self):
        self.same("dies_of_sigio", signal=SIGIO)

    def test_a_thread_that_has_left_a_handler_by_longjmp_is_sampled_and_cancelled(self):
        self.assertEqual(self.same("jumps_and_is_cancelled"), "400\n")
        self.expect_time(self.record(self.program, "jumps_and_is_cancelled"), ";work", 100)

    def test_a_fortified_longjmp_leaves_an_alternate_stack_that_lies_higher(self):
        self.assertEqual(self.same("jumps_fortified"), "landed\n")

    def test_a_handler_inherits_the_mask_of_the_wait_that_it_ends(self):
        self.assertRegex(self.same("waits_under_mask"), "^10 under 4200\n")

    def test_a_blocked_fault_signal_is_seen_inherited_and_awaited(self):
        self.assertRegex(self.same("blocks_faults"), r"(?s)^(0 under 400\n){2}.* 5:2:0 .*itself: 1")

    def test_a_handler_has_the_very_room_that_it_has_alone_and_samples_take_none(self):
        self.assertRegex(self.same("measures_handlers"), r"(?s)stack: 1\n.*untouched since: 1")

    def test_an_alternate_stack_that_is_too_small_fails_only_the_programs_own_signal(self):
        self.assertEqual(self.same("has_no_room_for_handler", signal=SIGSEGV), "done\n")

    def test_a_spawn_fits_a_stack_of_one_page(self):
        self.assertEqual(self.same("spawns_on_small_stack"), "1 1\n")

    def test_threads_need_no_more_mappings_and_no_place_in_the_signal_queue(self):
        self.assertEqual(self.same("starts_many_threads"), "200 mappings for 100 threads\ndone\n")
        self.same("starts_many_threads",
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_SIGPENDING, (500, 500)))

    def test_mlockall_counts_only_the_programs_memory(self):
        room = (8 << 10) - int(run(self.program, "measures_itself").stdout)
        self.assertEqual(self.same("locks_memory", room - 512), "0, 1 locked\ndone\n")
        self.assertEqual(self.same("locks_memory", room + 512), "-1, 0 locked\ndone\n")

    def test_a_program_without_the_time_stamp_counter_is_sampled_and_reported(self):
        self.assertGreater(self.record(self.program, "stops_clock").time_in(";stops_clock"), 10)
        report = self.crash(PROGRAM, "catch", self.program, "stops_clock", "crash", status=139)
        self.assertEqual((report["signature"], report["whole"]), ("SIGSEGV | stops_clock | main", True))

    def test_system_and_popen_are_followed(self):
        self.assertIn("it's sh 0\ndone\n", self.same("runs_shells"))
        self.expect_time(self.record(self.program, "runs_shells", env={}), ";work", 200)

    def test_a_bare_fork_and_a_threads_destructors_are_sampled(self):
        self.expect_time(self.record(self.program, "forks_without_handlers"), ";work", 100)
        self.expect_time(self.record(self.program, "works_in_destructor"), ";work_at_exit;work", 100)

    def test_a_spawn_that_changes_folder_is_judged_by_the_program_there(self):
        here, there = self.new_folder(), self.new_folder()
        (here / "app").symlink_to(self.program)
        (there / "app").symlink_to(self.build("static", *self.flags, "-static"))
        self.assertIn("pages of", self.same("spawns_elsewhere", there, "shows_environment", cwd=here, env={}))
        self.expect_time(self.record(self.program, "spawns_elsewhere", here, "works", cwd=there), ";work", 100)

    def test_a_librarys_variable_may_have_the_name_of_a_stand_in(self):
        (self.folder / "own.c").write_text("int sigset, kill; int count(void) { return ++sigset + ++kill; }")
        (self.folder / "user.c").write_text("int count(void); int main(void) { return count(); }")
        library = self.build("libown.so", "-shared", "-fPIC", "-fno-builtin", self.folder / "own.c")
        program = self.build("user", self.folder / "user.c", library)
        for command in "record", "catch":
            run(PROGRAM, command, program, cwd=self.new_folder(), status=2)

    def test_ldd_lists_no_agent(self):
        listing = self.record("ldd", self.program).stdout
        self.assertIn("libc.so.6", listing)
        self.assertNotIn("framewright", listing.replace(str(self.program), ""))

    @unittest.skipUnless("ospke" in Path("/proc/cpuinfo").read_text(), "no protection keys")
    def test_stacks_cross_pages_with_protection_keys(self):
        profile = self.record(self.program, "uses_keys")
        self.expect_time(profile, r";main;(uses_keys;)?(\[unnamed code\];){2}work", 100)

    def test_a_seccomp_filter_is_judged_by_all_the_calls_that_the_agent_makes(self):
        """Each program's calls after its start, apart from those that it makes alone."""
        listed = set(re.findall(r"NEEDED_CALL\((\w+)\)", (SOURCE / "src/launch/agent_calls.c").read_text()))

        def calls(*observer, name):
            folder = self.new_folder()
            run(tool("strace"), "-f", "-qq", "-o", "log", *observer, self.program, name, "data", cwd=folder,
                status=None, preexec_fn=core_limit(0), env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
            lines = re.findall(r"^(\d+) +(\w+)\((.*)", (folder / "log").read_text(), re.M)
            start = next(i for i, line in enumerate(lines) if line[2].startswith(f'"{self.program}", ['))
            # The supervisor has a witness, and `catch` a thread that prints.
            ours = {line[0] for line in lines if re.search('fw-witness|"/proc/self/fd/', line[2])}
            return {line[1] for line in lines[start:] if line[0] not in ours}

        for name in "jumps_and_is_cancelled", "blocks_faults", "runs_shells", "reuses_standard_error":
            for command in "record", "catch":
                with self.subTest(name, command=command):
                    added = calls(PROGRAM, command, name=name) - calls(name=name)
                    self.assertIn("statx", added)
                    self.assertEqual(added - listed - {"prctl"}, set())


if __name__ == "__main__":
    unittest.main()
