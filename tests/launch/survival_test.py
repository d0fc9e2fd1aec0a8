"""A profile keeps its samples and its names, whatever happens to files and to the recorder."""

import os
import select
import shutil
import signal
import stat
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, SOURCE, run, tool, wait_until
from profiles import WITH_SPIN, ProfileCase
from reports import WITH_SCENARIOS, ReportCase

CONFINED = Path(__file__).with_name("confined.c")
BUSY = "echo $$; while [ ! -e stop ]; do :; done; /bin/echo ended"
IDS = "-Wl,--build-id", "-Wl,--build-id=none"


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


class Files(ProfileCase, ReportCase):
    def test_a_program_that_is_deleted_replaced_or_written_over_keeps_its_names(self):
        for flag in IDS:
            old = self.build("old", *WITH_SCENARIOS, CONFINED, flag)
            new = self.build("new", *WITH_SCENARIOS, CONFINED, flag, "-Dserve=renamed")
            for change in "rm app", f"rm app; cp {new} app; ./app", f"cat {new} >app; ./app":
                with self.subTest(flag, change=change):
                    home = self.new_folder()
                    shutil.copy(old, home / "app")
                    profile = self.record("sh", "-c", f"./app; {change}", cwd=home)
                    self.assertGreater(profile.time_in(";serve$"), 10)
                    self.assertEqual(profile.time_in(";renamed$") > 10, "./app" in change)

    def test_a_library_that_is_deleted_once_loaded_keeps_its_names_without_privileges(self):
        program = self.build("confined", *WITH_SCENARIOS, CONFINED)
        output = self.folder / "unpacked.folded"
        for flag in IDS:
            self.build("plugin.so", *WITH_SPIN, flag, "-DNAME=unpacked", "-shared", "-fPIC",
                       SOURCE / "tests/preload/plugin.c")
            run(tool("unshare"), "-r", PROGRAM, "record", "-o", output, program, "unpacks_library", cwd=self.folder)
            self.assertRegex(output.read_text(), r";enter;unpacked;spin \d\d")

    def test_names_outlast_the_main_thread(self):
        home = self.new_folder()
        shutil.copy(self.build("confined", *WITH_SCENARIOS, CONFINED), home)
        profile = self.record("./confined", "ends_main_thread", cwd=home)
        self.assertGreater(profile.time_in("^heir;clone3?;start_thread;.*serve$"), 10)

    def test_a_file_system_that_a_sampled_program_came_from_can_be_unmounted(self):
        program = self.build("confined", *WITH_SCENARIOS, CONFINED)
        script = f"mkdir m; mount -t tmpfs none m && cp {program} m && m/confined && umount m"
        output = self.folder / "unmounted.folded"
        run(tool("unshare"), "-rm", PROGRAM, "record", "-o", output, "sh", "-c", script, cwd=self.new_folder())
        self.assertRegex(output.read_text(), r";serve \d\d")

    def test_a_later_report_takes_a_copy_of_a_file_without_a_build_id_and_no_other(self):
        program = self.build("app", *WITH_SCENARIOS, CONFINED, IDS[1])
        raw = self.folder / "app.fwp"
        self.record(program, options=["-o", raw])
        os.utime(program, (1, 1))
        self.assertGreater(self.report(raw).time_in(";serve$"), 10)
        self.build("app", *WITH_SCENARIOS, CONFINED, IDS[1], "-Dserve=other")
        profile = self.report(raw)
        self.assertEqual(profile.time_in("other"), 0)
        self.assertIn(f"{program}: it is not the file that was loaded", profile.summary)


class Recorder(ProfileCase, ReportCase):
    def start_busy(self, command="record", script=BUSY):
        self.home = self.new_folder()
        process = subprocess.Popen([PROGRAM, command, "sh", "-c", script], cwd=self.home, text=True,
                                   env=os.environ | {"TMPDIR": self.home}, process_group=0,
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.addCleanup((self.home / "stop").touch)
        return process, int(process.stdout.readline())

    def test_samples_survive_its_death_and_so_does_the_program(self):
        process, _ = self.start_busy()
        [spool] = self.home.glob("framewright-unfinished-*.fwp")
        wait_until(lambda: spool.stat().st_size > 20000)
        process.kill()
        (self.home / "stop").touch()
        self.assertEqual(process.stdout.read(), "ended\n")
        self.assertEqual(stat.S_IMODE(spool.stat().st_mode), 0o600)
        profile = self.report(spool)
        self.assertGreater(profile.time_in(), 50)
        self.assertIn("cut short", profile.summary)

    def test_the_program_goes_on_while_the_recorder_is_stopped(self):
        process, _ = self.start_busy()
        process.send_signal(signal.SIGSTOP)
        (self.home / "stop").touch()
        self.assertEqual(process.stdout.readline(), "ended\n")
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(20), 0)

    def test_every_signal_that_can_be_caught_reaches_the_program_once(self):
        numbers = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
        script = f'for n in {" ".join(map(str, map(int, numbers)))}; do trap "echo $n" $n; done; {BUSY}'
        for command in "record", "catch":
            process, _ = self.start_busy(command, script)
            for number in numbers:
                process.send_signal(number)
                self.assertEqual(process.stdout.readline(), f"{int(number)}\n")
            (self.home / "stop").touch()
            self.assertEqual(process.stdout.read().replace(f"{int(signal.SIGCHLD)}\n", ""), "ended\n")

    def test_it_stops_and_continues_with_its_program(self):
        process, pid = self.start_busy()
        for send in os.kill, os.killpg:
            send(process.pid, signal.SIGTSTP)
            wait_until(lambda: state_of(process.pid) == state_of(pid) == "T")
            send(process.pid, signal.SIGCONT)
            wait_until(lambda: "T" not in (state_of(process.pid), state_of(pid)))

    def test_it_follows_a_program_that_stops_itself_and_is_continued_by_another(self):
        process, pid = self.start_busy(script="echo $$; kill -STOP $$; echo ended")
        wait_until(lambda: state_of(process.pid) == "T")
        os.kill(pid, signal.SIGCONT)
        self.assertEqual((process.stdout.read(), process.wait(20)), ("ended\n", 0))

    def test_a_burst_of_queued_signals_arrives_whole(self):
        script = ("import os, signal; signal.pthread_sigmask(signal.SIG_BLOCK, {40}); print(os.getpid(), flush=True);"
                  "print(sum(bool(signal.sigtimedwait({40}, 20)) for _ in range(500)))")
        process, _ = self.start_busy("catch", f"exec python3 -c '{script}'")
        for _ in range(500):
            process.send_signal(40)
        self.assertEqual(process.stdout.read(), "500\n")

    def test_it_holds_no_pipe_or_lock_that_the_program_has_given_up(self):
        for command in "record", "catch":
            process, _ = self.start_busy(command, "echo $$; exec >&-; while [ ! -e stop ]; do sleep 0.1; done")
            self.assertTrue(select.select([process.stdout], [], [], 20)[0])
            self.assertIsNone(process.poll())
            (self.home / "stop").touch()
            run("sh", "-c", f"exec 9>lock; flock 9; exec {PROGRAM} {command} sh -c 'exec 9>&-; flock -n lock true'",
                cwd=self.home)


if __name__ == "__main__":
    unittest.main()
