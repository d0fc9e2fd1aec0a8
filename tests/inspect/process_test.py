"""`framewright stack PID`."""

import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, framewright, run, tool, wait_until
from reports import MIXED_STACK, names, read_stacks, thread_named
from waiters import WaiterCase


def states(pid):
    """A thread may end while they are read."""
    stats = run("cat", *Path(f"/proc/{pid}/task").glob("*/stat"), status=None).stdout
    return {line.rpartition(") ")[2][0] for line in stats.splitlines() if ") " in line}


class Process(WaiterCase):
    def test_frames_agree_with_gdb(self):
        for program in self.program, self.build_waiter("waiter-static", "-static"):
            process = self.start(program, "plain")
            wait_until(lambda: states(process.pid) == {"S"})  # both must see the same stacks
            self.expect_same_as_gdb(read_stacks(process.pid), "-p", process.pid)

    def test_text_has_names_lines_and_marks(self):
        printed = framewright("stack", self.start(self.program, "plain").pid).stdout
        self.assertRegex(printed,
                         r'Thread \d+ "sorter"\n(.*\n)+.* rest at \S+waiter.c:\d+ \[inlined\]')
        self.assertIn("[interrupted by a signal]", printed)

    def test_generated_and_interpreted_frames_and_phases(self):
        report = read_stacks(self.start(self.program, "generated").pid)
        script = thread_named(report, "script")
        self.assertIn(f" serve {MIXED_STACK} generated main ", names(report["threads"][0]))
        self.assertIn(f" wait_for_ever {MIXED_STACK} wait_in_script ", names(script))
        self.assertEqual(script["phases"], [{"what": "running", "subject": "main.js"}])
        self.assertEqual(report["annotations"], {"tier": "2"})

    def test_a_restless_process_goes_on_and_loses_no_signal(self):
        process = self.start(self.program, "restless")
        for _ in range(25):
            report = read_stacks(process.pid)
            self.assertIn(" signal_itself ", names(thread_named(report, "signaller")))
        before = self.answer(process)[1]
        wait_until(lambda: self.answer(process)[1] > before)

    def test_a_process_that_keeps_executing_neither_hangs_nor_mixes_its_programs(self):
        process = self.start(self.program, "executing")
        for _ in range(20):
            for thread in read_stacks(process.pid, timeout=20)["threads"]:
                self.assertTrue(thread["complete"] or len(thread["frames"]) < 2, thread)

    def test_another_jits_frames_are_named_from_its_perf_map(self):
        script = "function waits() { fs.writeSync(1, '\\n'); fs.readSync(0, Buffer.alloc(1)) }"
        process = self.start(tool("node"), "--perf-basic-prof", "--interpreted-frames-native-stack",
                             "-e", f"{script} waits()", cwd=self.folder)
        self.addCleanup(os.unlink, f"/tmp/perf-{process.pid}.map")
        self.assertIn("waits", names(read_stacks(process.pid)["threads"][0]))

    def test_it_goes_on_if_we_are_killed(self):
        process = self.start(self.program, "unstoppable")
        with subprocess.Popen([PROGRAM, "stack", str(process.pid)],
                              stdout=subprocess.DEVNULL) as us:
            wait_until(lambda: "t" in states(process.pid) or us.poll() is not None)
            us.kill()
        self.assertEqual(self.answer(process), [0, 0])

    def test_it_does_not_wait_for_our_reader(self):
        process = self.start(self.program, "hundred")
        with subprocess.Popen([PROGRAM, "stack", "--json", str(process.pid)],
                              stdout=subprocess.PIPE) as us:
            us.stdout.read(1)
            self.assertNotIn("t", states(process.pid))

    def test_a_stopped_process_stays_stopped(self):
        process = self.start(self.program, "plain")
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: states(process.pid) == {"T"})
        self.assertIn(" serve ", names(read_stacks(process.pid)["threads"][0]))
        wait_until(lambda: states(process.pid) == {"T"})
        process.send_signal(signal.SIGCONT)
        self.assertEqual(self.answer(process), [0, 0])

    def test_a_thread_that_cannot_stop_is_walked_from_its_pc_and_sp(self):
        process = self.start(self.program, "unstoppable")
        self.assertRegex(names(thread_named(read_stacks(process.pid), "spawner")), r"^ \w*vfork ")

    def test_the_main_thread_may_have_ended_and_any_thread_may_be_named(self):
        process = self.start(self.program, "without_main")
        first, last = read_stacks(process.pid)["threads"]
        self.assertEqual(first["end"], "it has ended")
        self.assertIn(" serve ", names(last))
        self.assertEqual(read_stacks(last["tid"])["pid"], process.pid)

    def test_a_replaced_program(self):
        copy = shutil.copy(self.program, self.new_folder())
        process = self.start(copy, "plain")
        os.unlink(copy)
        shutil.copy(self.library, copy)
        report = read_stacks(process.pid)
        self.assertIn(" serve plain main ", names(report["threads"][0]))
        self.assertEqual(report["notes"], [])

    def test_a_deleted_library(self):
        copy = shutil.copy(self.library, self.new_folder())
        process = self.start(self.program, "in_library", copy)
        os.unlink(copy)
        thread = read_stacks(process.pid)["threads"][0]
        self.assertRegex(names(thread), " serve [^ ]+ in_library main ")
        self.assertEqual(" call_back " in names(thread), os.geteuid() == 0)

    def test_a_container_with_files_that_we_do_not_see(self):
        inside = self.new_folder()
        script = (f"mount -t tmpfs none {inside} && cp {self.program} {self.library} {inside} && "
                  f"exec {inside}/waiter in_library {inside}/library.so")
        process = self.start(tool("unshare"), "-Urmpf", "--kill-child", "sh", "-c", script)
        pid = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
        self.assertEqual(os.listdir(inside), [])
        self.assertIn(" serve call_back in_library main ", names(read_stacks(pid)["threads"][0]))

    def test_refusals_say_what_to_change(self):
        process = self.start(self.program, "plain")
        in_namespace = run(tool("unshare"), "-U", PROGRAM, "stack", process.pid, status=1).stderr
        self.assertRegex(in_namespace, f"no permission to inspect process {process.pid}.*sudo")
        traced = run(tool("gdb"), "-nx", "-batch", "-p", process.pid, "-ex",
                     f"shell {PROGRAM} stack {process.pid}").stderr
        self.assertRegex(traced, r"is being traced by process \d+: detach")
        process.kill()
        wait_until(lambda: states(process.pid) == {"Z"})
        for words, status, cause in [([process.pid], 1, "has ended"),
                                     ([2**22 + 1], 1, "no process"),
                                     (["firefox"], 2, "'firefox'"), ([], 2, "one process"),
                                     (["--exe", "a", "1"], 2, "--core")]:
            self.assertIn(cause, framewright("stack", *words, status=status).stderr)


if __name__ == "__main__":
    unittest.main()
