"""Programs behave under `record` as without it, and their time is found where they spent it."""

import signal
import unittest
from itertools import product
from pathlib import Path

from harness import run, tool
from profiles import WITH_SPIN, ProfileCase

HERE = Path(__file__).parent
SOURCES = [HERE / "scenarios.c", HERE / "without_tables.S"]


class BestClock(ProfileCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("scenarios", *WITH_SPIN, *SOURCES)

    def expect(self, scenario, *arguments, **times):
        profile = self.record(self.program, scenario, *arguments)
        for function, milliseconds in times.items():
            self.expect_time(profile, rf";{function}\b", milliseconds)
        return profile

    def test_every_thread_is_sampled_under_its_name(self):
        profile = self.expect("threads", light_work=100, work=200)
        self.expect_time(profile, "^helper;clone3?;start_thread;heavy_work", 300)
        self.assertGreater(profile.complete, 99)
        self.assertIn("of 3 threads", profile.summary)
        self.assertLess(profile.figure(r"\(([\d.]+)%\) went unsampled"), 25)

    def test_forked_and_spawned_children_are_sampled_whatever_their_environment(self):
        self.expect("children", light_work=100, work=400)

    def test_libraries_that_share_an_address_keep_their_names(self):
        for flag in "-Wl,--build-id", "-Wl,--build-id=none":
            source = [*WITH_SPIN, flag, "-shared", "-fPIC", HERE / "plugin.c"]
            plugins = [
                self.build(f"{name}.so", f"-DNAME={name}", *source) for name in ("one", "two")
            ]
            self.expect("libraries", *plugins, plugins[0], one=300, two=150)

    def test_closing_every_descriptor_changes_nothing(self):
        self.expect("closes_all", work=200, light_work=100)

    def test_blocking_every_signal_changes_nothing(self):
        self.expect("blocks_all", work=200, light_work=100)

    def test_time_that_cannot_be_sampled_is_reported_and_given_to_no_other_function(self):
        profile = self.expect("blocks_all_behind_libc", light_work=100)
        self.assertLess(profile.time_in(), 170)
        self.assertGreater(profile.figure(r"\(([\d.]+)%\) went unsampled"), 50)

    def test_the_program_gets_its_own_signals_and_no_others(self):
        self.expect("profiles_itself", work=200, heavy_work=300)

    def test_no_system_call_is_interrupted(self):
        self.assertGreater(self.expect("sleeps").time_in(";sleeps"), 20)

    def test_small_stacks_do_not_overflow(self):
        self.expect("small_stacks", work=200)

    def test_cancellation_shares_the_signal(self):
        self.expect("cancels", light_work=100, work=200)

    def test_a_protected_page_in_the_stack_is_not_read(self):
        self.expect("protects_its_stack", light_work=100, work=200, heavy_work=300)

    def test_a_stack_that_is_too_deep_is_cut_and_counted(self):
        self.assertIn("ended early: too many frames", self.expect("deep", light_work=100).summary)

    def test_a_walk_that_outlasts_the_period_lowers_the_rate_and_lets_the_program_run(self):
        profile = self.record("timeout", "30", self.program, "costly")
        seconds = profile.figure(r"([\d.]+) s of CPU time")
        self.expect_time(profile, ";main;(costly;)?(descend;){100}count_to_a_lot", 1000 * seconds)
        self.assertLess(profile.figure(r"at (\d+) Hz"), 500)

    def test_samples_are_kept_however_the_program_ends(self):
        for number in 0, signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL:
            with self.subTest(number):
                status = 128 + number if number else 7
                profile = self.record(self.program, "dies", int(number), status=status,
                                      cwd=self.folder)
                self.expect_time(profile, ";work", 200)


class TimerClock(BestClock):
    options = ["--clock", "timer"]

    def test_the_rate_reached_is_told(self):
        self.assertRegex(
            self.expect("plain").summary, r"at \d+ Hz \(999 asked for\), by CPU timers")

    def test_on_an_old_kernel_a_timer_never_expires_inside_a_call(self):
        copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=8M", "count=1000"]
        self.assertGreater(self.record(*copy).time_in(r"\[kernel\]"), 20)
        self.assertLess(self.record(tool("setarch"), "--uname-2.6", *copy).time_in(r"^dd;.*\[kernel\]"), 10)
        self.expect_time(self.record("setarch", "--uname-2.6", self.program, "plain"), ";work", 200)


class Builds(ProfileCase):
    def scenarios(self, *flags, **options):
        return self.build("scenarios", *WITH_SPIN, *flags, *SOURCES, **options)

    def test_a_stripped_function_is_one_box_named_by_its_offset(self):
        program = self.scenarios()
        symbols = [line.split() for line in run(tool("nm"), program).stdout.splitlines()]
        address = next(int(words[0], 16) for words in symbols if words[-1] == "work")
        run(tool("strip"), program)
        self.expect_time(self.record(program, "plain"), rf";scenarios\+{address:#x}$", 200)

    def test_a_program_with_only_debug_frame_has_whole_stacks(self):
        profile = self.record(self.scenarios("-fno-asynchronous-unwind-tables"), "plain")
        self.expect_time(profile, ";main;.*work", 200)
        self.assertNotRegex(profile.summary, r"\d\d have a frame that was found without")

    def test_a_sanitizer_replaces_libcs_functions_but_not_for_the_agent(self):
        for compiler, kind in product(("gcc", "clang-19"), ("address", "thread")):
            with self.subTest(compiler=compiler, kind=kind):
                program = self.scenarios(f"-fsanitize={kind}", compiler=compiler)
                self.expect_time(self.record(program, "blocks_all"), ";work", 200)

    def test_threads_that_last_a_few_periods_get_their_share(self):
        profile = self.record(self.scenarios(), "short_threads")
        if "by the perf task clock" in profile.summary:
            self.expect_time(profile, ";short_work", 400)
        else:
            self.assertGreater(profile.time_in(";short_work"), 20)


if __name__ == "__main__":
    unittest.main()
