"""`framewright stack` and `record -p` disturb no system call."""

import os
import re
import signal
import subprocess
import threading
import unittest
from pathlib import Path

from harness import SOURCE, framewright, wait_until, wait_until_asleep
from reports import MIXED_STACK, WITH_SCENARIOS, ReportCase, names, read_stacks, thread_named
from waiters import plain_core

BUILDS = {"optimized": [], "unoptimized": ["-O0"], "frame pointers": ["-fno-omit-frame-pointer"],
          "static": ["-static", "-fno-omit-frame-pointer"]}
WHOLE_WRITE = 256 << 20


def tracer_of(pid):
    return int(re.search(r"TracerPid:\t(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def switch_counts(pid):
    """For each thread, how often it has left a processor."""
    return {task.name: re.findall(r"ctxt_switches:\t(\d+)", (task / "status").read_text())
            for task in Path(f"/proc/{pid}/task").iterdir()}


def all_are_asleep(pid):
    return all((task / "stat").read_text().rpartition(") ")[2][0] == "S"
               for task in Path(f"/proc/{pid}/task").iterdir())


class CallsCase(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build_calls()

    @classmethod
    def build_calls(cls, *flags):
        return cls.build("calls" + "".join(flags), *WITH_SCENARIOS, SOURCE / "tests/inspect/calls.c",
                         f"-I{SOURCE}/include", plain_core(), *flags)

    def expect_fine(self, process):
        print(file=process.stdin, flush=True)
        self.assertEqual(process.stdout.readline(), "fine\n")


class Waits(CallsCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.programs = {name: cls.build_calls(*flags) if flags else cls.program
                        for name, flags in BUILDS.items()}

    def start_waiting(self, program, scenario):
        process = self.start(program, scenario)
        wait_until(lambda: all_are_asleep(process.pid))
        return process

    def test_waiting_threads_are_not_woken_and_have_the_frames_that_gdb_finds(self):
        for name, program in self.programs.items():
            with self.subTest(name):
                process = self.start_waiting(program, "waits")
                before = switch_counts(process.pid)
                report = read_stacks(process.pid)
                after = switch_counts(process.pid)
                del before[str(process.pid)], after[str(process.pid)]  # it reads a pipe
                self.assertEqual(after, before)
                self.expect_fine(process)
                wait_until_asleep(process.pid)
                [note] = report["notes"]
                self.assertRegex(note, f"thread {thread_named(report, 'variable')['tid']} .*search")
                self.expect_same_as_gdb(report, "-p", process.pid, own="calls")

    def test_a_waiting_thread_has_its_phases_and_interpreted_frames(self):
        for name, program in self.programs.items():
            with self.subTest(name):
                process = self.start_waiting(program, "script")
                thread = thread_named(read_stacks(process.pid), "script")
                self.assertIn(f" in_epoll {MIXED_STACK} in_script ", names(thread))
                self.assertEqual(thread["phases"], [{"what": "running", "subject": "main.js"}])
                self.expect_fine(process)

    def test_a_doubtful_frame_pointer_is_read_at_a_harmless_stop_or_said_to_be_unknown(self):
        process = self.start_waiting(self.program, "ambiguous")
        report = read_stacks(process.pid)
        self.assertIn(" variable_recursion variable_recursion recurse_for_ever ",
                      names(thread_named(report, "endless")))
        timed = thread_named(report, "timed")
        self.assertRegex(names(timed), r"^ \w*epoll_wait variable_recursion $")
        self.assertFalse(timed["complete"])
        self.assertRegex(report["notes"][0], f"thread {timed['tid']} was not stopped")
        self.expect_fine(process)

    def test_recording_by_wall_ends_no_wait(self):
        process = self.start_waiting(self.programs["unoptimized"], "waits")
        output = self.new_folder() / "wall.folded"
        framewright("record", "-p", process.pid, "--wall", "--duration=0.2", "-o", output)
        self.assertIn(";over_variable_frame;variable_frame;", output.read_text())
        self.expect_fine(process)


class RunningThreads(CallsCase):
    SCENARIOS = "devices", "brief_waits", "pipes", "sockets", "terminals", "files", "completions"

    def test_stack_fails_no_call_and_cuts_none_short(self):
        for scenario in self.SCENARIOS:
            with self.subTest(scenario):
                process = self.start(self.program, scenario)
                for _ in range(5):
                    for thread in read_stacks(process.pid)["threads"]:
                        self.assertTrue(thread["complete"], thread)
                self.expect_fine(process)
                process.kill()

    def test_hundreds_of_samples_fail_no_call_and_cut_none_short(self):
        for scenario in self.SCENARIOS:
            with self.subTest(scenario):
                process = self.start(self.program, scenario)
                summary = framewright("record", "-p", process.pid, "--duration=0.5", "-F", 2000,
                                      "-o", self.new_folder() / "out.folded").stderr
                self.assertNotIn("No samples", summary)
                self.expect_fine(process)
                process.kill()


class BlockedRest(CallsCase):
    """A write is stopped in its middle, and then nobody reads for a while."""

    def setUp(self):
        self.process = subprocess.Popen([self.program, "one_write"], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE)
        self.addCleanup(self.process.__exit__, None, None, None)
        self.addCleanup(self.process.kill)
        self.process.stdout.read(1)
        for _ in range(100):
            self.process.stdin.write(b"\n")
            self.count = 0
            if self.stop_the_write():
                return
            self.expect_count(WHOLE_WRITE)
        self.fail("no stop has hit the write")

    def read_some(self):
        self.count += len(os.read(self.process.stdout.fileno(), 1 << 16))

    def stop_the_write(self):
        """Reads slowly while `stack` runs. False if the writer was never seen to run."""
        is_done = threading.Event()

        def read():
            while not is_done.is_set() and self.count < WHOLE_WRITE // 2:
                self.read_some()

        reader = threading.Thread(target=read)
        reader.start()
        try:
            read_stacks(self.process.pid, timeout=20)
        finally:
            is_done.set()
            reader.join()
        wait_until_asleep(self.process.pid)
        return tracer_of(self.process.pid) != 0

    def expect_count(self, count):
        while self.count < count:
            self.read_some()
        self.assertEqual((int(self.process.stderr.readline()), self.count), (count, count))

    def expect_true_short_count(self):
        count = int(self.process.stderr.readline())
        self.assertLess(count, WHOLE_WRITE)
        os.set_blocking(self.process.stdout.fileno(), False)
        self.assertEqual(self.count + len(self.process.stdout.readall() or b""), count)
        wait_until(lambda: tracer_of(self.process.pid) == 0)

    def test_the_tracer_outlives_the_command_quietly_and_ends_with_the_write(self):
        tracer = tracer_of(self.process.pid)
        self.assertEqual(len(os.listdir(f"/proc/{tracer}/fd")), 1)
        self.assertIn(" one_write ", names(read_stacks(self.process.pid)["threads"][0]))
        self.process.send_signal(signal.SIGWINCH)  # which is ignored
        self.expect_count(WHOLE_WRITE)
        wait_until(lambda: tracer_of(self.process.pid) == 0)

    def test_a_handler_ends_the_write_with_its_true_count(self):
        self.process.send_signal(signal.SIGUSR1)
        self.expect_true_short_count()

    def test_a_tracer_that_is_told_to_end_leaves_the_true_count(self):
        os.kill(tracer_of(self.process.pid), signal.SIGTERM)
        self.expect_true_short_count()


if __name__ == "__main__":
    unittest.main()
