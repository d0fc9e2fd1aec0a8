"""`framewright record -p`. At 500 Hz, a count is two milliseconds."""

import os
import shutil
import signal
import subprocess
import time
import unittest

from harness import PROGRAM, framewright, run, tool
from profiles import Profile
from waiters import WaiterCase

SCRIPT = ";interpret;script;helper;compiled;inlined;"
# Only with one of these capabilities does /proc give a file that is mapped and deleted.
WITHOUT_DELETED_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"] if os.geteuid() == 0 else []


class Watching(WaiterCase):
    def watch(self, process, *options, seconds=1):
        output = self.new_folder() / "out.folded"
        return Profile(output, framewright("record", "-p", process.pid, "--duration", seconds, "-F",
                                           500, "-o", output, *options))

    def begin_watching(self, process, *options):
        us = subprocess.Popen([PROGRAM, "record", "-p", str(process.pid), *options], text=True,
                              stderr=subprocess.PIPE)
        self.addCleanup(us.__exit__, None, None, None)
        self.addCleanup(us.kill)
        self.assertIn("Ctrl-C", us.stderr.readline())
        return us

    def test_time_is_shared_as_it_is_spent_and_waiting_threads_are_left_alone(self):
        for program in self.program, self.build_waiter("static", "-static"):
            process = self.start(program, "busy")
            profile = self.watch(process, seconds=2)
            self.assertEqual(profile.complete, 100)
            self.assertEqual(profile.time_in("^worker;.*;compute"), profile.time_in())
            self.assertAlmostEqual(profile.time_in(";heavy;work$") / profile.time_in(), 0.75,
                                   delta=0.1)
            self.assertAlmostEqual(profile.time_in() / 500, profile.figure(r"([\d.]+) s of CPU"),
                                   delta=0.1)
            self.assertEqual(self.answer(process), [0, 0])
            process.kill()

    def test_by_wall_every_thread_has_the_whole_time(self):
        process = self.start(self.program, "busy")
        pprof = self.folder / "wall.pb.gz"
        profile = self.watch(process, "--wall", "-o", pprof)
        self.assertEqual(profile.complete, 100)
        for stack in ("^worker;.*;compute", "^poller;.*;poll_events;", ";main;busy;plain;serve;",
                      ";sort;.*;compare;rest;", ";in_handler;.*;handle;", ";variable_frame;"):
            self.assertAlmostEqual(profile.time_in(stack), 500, delta=25, msg=stack)
        self.assertEqual(self.answer(process), [0, 0])
        self.assertIn("Type: wall",
                      run("/usr/lib/go-1.19/bin/go", "tool", "pprof", "-top", pprof).stdout)

    def test_generated_and_interpreted_frames(self):
        process = self.start(self.program, "busy_script")
        profile = self.watch(process, "--wall")
        for stack in f"^worker;.*{SCRIPT}compute", f"^script;.*{SCRIPT}wait_for_ever":
            self.assertAlmostEqual(profile.time_in(stack), 500, delta=25, msg=profile.stacks)

    def test_a_new_library_an_exec_and_the_end_of_a_deleted_program(self):
        copy = shutil.copy(self.program, self.new_folder())
        process = self.start(copy, "changing", self.library)
        os.unlink(copy)
        output = self.folder / "changing.folded"
        us = self.begin_watching(process, "-F", "500", "-o", output)
        print(file=process.stdin, flush=True)
        summary = us.communicate(timeout=60)[1]
        self.assertEqual(us.returncode, 0, summary)
        profile = Profile(output, subprocess.CompletedProcess([], 0, stderr=summary))
        for stack in ";changing;work_a_while;", ";call_back;work_a_while;", ";main;work_a_while;":
            self.assertAlmostEqual(profile.time_in(stack), 200, delta=110, msg=profile.stacks)
        self.assertIn(f"process {process.pid} ended after", profile.summary)
        self.assertEqual(process.wait(), 0)

    def test_a_deleted_library_that_cannot_be_read_gets_notes(self):
        library = self.build_library("bare.so", "-Wl,--build-id=none")
        process = self.start(self.program, "in_library", library)
        os.truncate(library, 4096)  # so that its code is gone from memory too
        library.unlink()
        summary = run(*WITHOUT_DELETED_FILES, PROGRAM, "record", "-p", process.pid, "--wall", "--duration=0.1",
                      "-o", self.folder / "bare.folded").stderr
        self.assertRegex(summary, "bare.so: it has been deleted; stacks may end in it")
        self.assertRegex(summary, "bare.so: the file that was loaded is gone")

    def test_a_restless_process_loses_no_signal(self):
        process = self.start(self.program, "restless")
        for options in [], ["--wall"]:
            self.assertGreater(self.watch(process, *options).time_in(";signal_itself"), 50)
        self.assertGreater(self.answer(process)[1], 0)

    def test_a_process_that_keeps_executing_goes_on(self):
        process = self.start(self.program, "executing")
        for options in [], ["--wall"]:
            self.assertGreater(self.watch(process, *options).time_in(";yield"), 10)
        self.assertIsNone(process.poll())

    def test_a_thread_that_cannot_stop_delays_nothing(self):
        profile = self.watch(self.start(self.program, "unstoppable"), "--wall")
        self.assertAlmostEqual(profile.time_in("^spawner;"), 500, delta=25)

    def test_a_perf_map_that_is_older_than_the_recording(self):
        script = "function hot() { let x = 0; for (let i = 0; i < 1e6; i++) x += i; return x }"
        process = self.start(tool("node"), "--perf-basic-prof", "--no-opt", "--always-sparkplug",
                             "-e",
                             f"{script} hot(); console.log(); for (;;) hot()", cwd=self.folder)
        self.addCleanup(os.unlink, f"/tmp/perf-{process.pid}.map")
        time.sleep(0.2)
        profile = self.watch(process)
        self.assertGreater(profile.time_in("hot"), profile.time_in() / 2, profile.stacks)

    def test_ctrl_c_ends_the_recording_and_keeps_it(self):
        process, raw = self.start(self.program, "busy"), self.folder / "kept.fwp"
        us = self.begin_watching(process, "-o", raw)
        time.sleep(0.5)
        us.send_signal(signal.SIGINT)
        us.communicate(timeout=60)
        self.assertEqual(us.returncode, 0)
        summary = framewright("report", raw, "-o", self.folder / "kept.json").stderr
        self.assertIn("work  (waiter)", summary)
        self.assertNotIn("cut short", summary)

    def test_an_idle_process_and_bad_requests_are_explained(self):
        process = self.start(self.program, "plain")
        self.assertIn("No samples", self.watch(process, seconds=0.1).summary)
        for words, status, cause in [(["-p", 2**22 + 1], 1, "no process"),
                                     (["-p", process.pid, "true"], 2, "not both"),
                                     (["--wall", "true"], 2, "with -p"),
                                     (["-p", process.pid, "--duration", "1,5"], 2, "'1,5'")]:
            self.assertIn(cause,
                          framewright("record", *words, status=status, cwd=self.folder).stderr)


if __name__ == "__main__":
    unittest.main()
