"""`framewright record` as a command: what it refuses, passes on and reads."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, framewright, run, tool
from profiles import WITH_SPIN, Profile, ProfileCase

HERE = Path(__file__).parent


class Record(ProfileCase):
    def test_streams_and_exit_status_are_the_programs(self):
        script = "cat; echo complaint >&2; ls /proc/$$/fd; exit 3"
        profile = self.record("sh", "-c", script, input="typed\n", status=3)
        self.assertEqual(profile.stdout, run("sh", "-c", script, input="typed\n", status=3).stdout)
        self.assertTrue(profile.summary.startswith("complaint\n"))

    def test_signal_dispositions_are_the_programs(self):
        command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
        hidden = 1 << 31  # signal 32, which libc keeps for itself
        ours, plain = ([int(mask, 16) & ~hidden for mask in text.split()[1::2]]
                       for text in (self.record(*command).stdout, run(*command).stdout))
        self.assertEqual(ours, plain)
        self.assertEqual(len(ours), 2)

    def test_an_interrupt_reaches_the_program_once_and_the_profile_is_written(self):
        script = (
            "n=0; trap 'n=$((n+1))' INT; echo ready; while [ $n = 0 ]; do :; done;"
            "sleep 0.3; echo $n; exit 5"
        )
        output = self.folder / "interrupted.folded"
        command = [PROGRAM, "record", "-o", output, "--", "sh", "-c", script]
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        for send in os.killpg, os.kill:
            with self.subTest(send), subprocess.Popen(command, start_new_session=True,
                                                      **pipes) as process:
                process.stdout.readline()
                send(process.pid, signal.SIGINT)
                self.assertEqual((process.communicate(timeout=60)[0], process.wait()), (b"1\n", 5))
                output.unlink()

    def test_what_cannot_work_is_refused_before_the_run(self):
        source = [*WITH_SPIN, HERE / "jit.c"]
        script = self.folder / "script"
        script.write_text("#!/nowhere/sh\n")
        script.chmod(0o755)
        marker = self.folder / "ran"
        cases = [
            ([self.build("static", *source, "-static")], 1, "static is statically linked"),
            ([self.build("static-pie", *source, "-static-pie")], 1, "is statically linked"),
            (["no-such-command"], 1, "no-such-command: command not found"),
            ([self.folder], 1, "is a directory"),
            ([script], 1, "bad interpreter: /nowhere/sh"),
            (["-o", "/nowhere/out.html", "touch", marker], 1, "/nowhere/out.html"),
            (["-o", "out.txt", "touch", marker], 2, "out.txt: the name of an output ends in"),
            (["-F", "0", "touch", marker], 2, "-F takes a whole number"),
            ([], 2, "no command"),
        ]
        setuid = Path(tool("su"))
        if os.getuid() == 0:
            setuid = self.build("setuid", *source)
            os.chown(setuid, 1, 1)
            setuid.chmod(0o4755)
        for arguments, status, message in [*cases, ([setuid], 1, "is setuid")]:
            with self.subTest(message):
                result = framewright("record", *arguments, status=status, cwd=self.folder)
                self.assertIn(message, result.stderr)
                self.assertFalse(marker.exists() or (self.folder / "profile.html").exists())

    def test_a_child_that_cannot_be_sampled_runs_and_is_named(self):
        source = [*WITH_SPIN, HERE / "jit.c"]
        children = {
            self.build("static-child", *source, "-static"): "is statically linked",
            self.build("musl-child", *source, compiler="musl-gcc"): "is linked with musl",
        }
        environment = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        script = self.folder / "child-script"
        for child, obstacle in children.items():
            script.write_text(f"#!{child}\n")
            script.chmod(0o755)
            for command in child, f"env {child.name}", f"env {script.name} word":
                with self.subTest(child=child, command=command):
                    profile = self.record("sh", "-c", f"{command}; echo $?", env=environment)
                    self.assertEqual(profile.stdout, "1\n")
                    self.assertIn(f"Note: {child} {obstacle}", profile.summary)

    def test_an_output_that_is_lost_during_the_run_is_a_failure(self):
        (self.folder / "gone").mkdir()
        result = framewright("record", "-o", "kept.fwp", "-o", "gone/lost.fwp", "rmdir", "gone", status=1,
                             cwd=self.folder)
        self.assertRegex(result.stderr, "wrote kept.fwp\n.*cannot write gone/lost.fwp")
        self.assertEqual(result.stderr.count("cannot write"), 1)

    def test_a_run_without_samples_says_so(self):
        self.assertIn("No samples", self.record("true", options=["-F", "1"]).summary)

    def test_the_default_output_is_a_flame_graph(self):
        home = self.folder / "default"
        home.mkdir()
        framewright("record", "true", cwd=home)
        self.assertEqual(os.listdir(home), ["profile.html"])


class PerfMap(ProfileCase):
    def record_with_map(self, text) -> Profile:
        profile = self.record(self.build("jit", *WITH_SPIN, HERE / "jit.c"), text)
        os.remove(f"/tmp/perf-{profile.stdout}.map")
        return profile

    def test_it_is_read_however_it_is_spelled(self):
        texts = "@ 6 hot loop\n", "\ufeff0x@\t0X6  hot loop \r\n\r\n", "@ 6 old\n\n@ 6 hot loop"
        for text in texts:
            with self.subTest(text):
                profile = self.record_with_map(text)
                self.expect_time(profile, ";main;hot loop$", 100)
                self.assertNotIn("Note", profile.summary)

    def test_a_bad_line_is_named_and_the_others_are_used(self):
        profile = self.record_with_map("@ 6 hot loop\nstart size name\n")
        self.assertIn(".map:2: not `START SIZE name`", profile.summary)
        self.expect_time(profile, ";hot loop$", 100)

    def test_a_name_stays_text(self):
        profile = self.record_with_map("@ 6 a;b\x1b[31m\n")
        self.expect_time(profile, r";a:b\\x1b\[31m$", 100)
        self.assertNotIn("\x1b", profile.summary)


if __name__ == "__main__":
    unittest.main()
