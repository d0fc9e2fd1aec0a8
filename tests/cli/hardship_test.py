"""Every command on a full disk, under Ctrl-C, and with input that has no end."""

import os
import shlex
import signal
import subprocess
import time
import unittest
from pathlib import Path

from fixture import HEADER, FixtureCase
from harness import PROGRAM, SOURCE, caps, run, tool, wait_until
from modules import ModuleCase
from subjects import compile_subject, record

STORED = SOURCE / "tests/interface/stored/1"
BUSY = ["sh", "-c", "while [ $((i += 1)) -lt 100000 ]; do :; done"]


def members_of(group):
    stats = (run("cat", *Path("/proc").glob("[0-9]*/stat"), status=None).stdout.splitlines())
    fields = (line.rpartition(") ")[2].split() for line in stats)
    return [each for each in fields if len(each) > 3 and int(each[3]) == group and each[0] != "Z"]


class Hardship(FixtureCase, ModuleCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.subject = compile_subject("subject.c", "probes", cls.folder / "subject")
        cls.capture = record([cls.subject, 20], cls.folder / "capture", stacks=1, period=900)
        cls.module = cls.assemble("""(func (export "one") (result i32) (i32.const 1))
                                     (func (export "spin") (loop (br 0)))""")

    def sleeper(self):
        return self.start("sh", "-c", "echo; exec sleep 100").pid

    def on_full_disk(self, *arguments, old, status=1, spare="$PWD"):
        """The folder has one file, which must stay as it is."""
        script = f"""mount -t tmpfs -o size=8k none "$PWD" && cd "$PWD" && echo old > {old}
          head -c 4096 /dev/zero > filler; TMPDIR={spare} {shlex.join(map(str, [PROGRAM, *arguments]))} >/dev/null
          status=$?; rm filler; ls -A; cat {old}; exit $status"""
        result = run(tool("unshare"), "-rm", "sh", "-c", script, cwd=self.new_folder(), status=status)
        self.assertEqual(result.stdout, f"{old}\nold\n", arguments)
        self.assertIn("no space left", result.stderr.lower(), arguments)

    def test_a_full_disk_is_said_and_spoils_no_file(self):
        for name in "a.html", "a.json", "a.pb.gz", "a.folded", "a.fwp":
            self.on_full_disk("report", self.raw, "-o", name, old=name)
        self.on_full_disk("report", STORED / "crash.jsonl", "-o", "a.txt", old="a.txt")
        self.on_full_disk("record", "-o", "a.html", "--", *BUSY, old="a.html")
        self.on_full_disk("profgen", "--binary", self.subject, "--ps", self.capture, "-o", "a", old="a")
        spare = self.new_folder()
        self.on_full_disk("catch", "--", "sh", "-c", "ulimit -c 0; kill -SEGV $$", old="a", status=139, spare=spare)
        self.assertEqual(len(list(spare.glob("crash-sh-*.jsonl"))), 1)
        self.on_full_disk("run", "--tier=jit", "--jit=budget=1", "--invoke=one", self.module, old="a", status=0)

    def test_a_full_standard_output_is_a_failure(self):
        for arguments in [["report", STORED / "crash.jsonl"], ["stack", self.sleeper()], ["check", self.program],
                          ["symbolize", "-e", self.program, "0x1140"], ["run", "--invoke=one", self.module],
                          ["profgen", "--binary", self.subject, "--ps", self.capture, "-o", "-"],
                          ["replay", "--report", STORED / "compile.fwdump"], ["bisect", "--invoke=one", self.module]]:
            result = run("sh", "-c", '"$@" >/dev/full', "sh", PROGRAM, *arguments, status=1)
            self.assertIn("No space left", result.stderr, arguments)

    def test_ctrl_c_ends_each_command_and_leaves_nothing_stray(self):
        sleeper = self.sleeper()
        for arguments, status, kept in [
            (["record", "--", "sleep", 100], 130, ["profile.html"]),
            (["record", "--wall", "-p", sleeper], 0, ["profile.html"]),
            (["catch", "--", "sleep", 100], 130, []),
            (["report", "-"], 130, []),
            (["stack", "--core", "-"], 130, []),
            (["symbolize", "-e", self.program], 130, []),
            (["check", *[PROGRAM] * 5000], 130, []),
            (["profgen", "--binary", self.subject, "--ps", "-", "-o", "a"], 130, []),
            (["run", "--invoke=spin", self.module], 130, []),
            (["replay", "--jit=print,eager,deopt-every=1,budget=9999999", STORED / "compile.fwdump"], 130, []),
            (["bisect", "--invoke=spin", self.module], 130, []),
        ]:
            folder = self.new_folder()
            with self.subTest(arguments[:2]), subprocess.Popen(
                    [PROGRAM, *map(str, arguments)], cwd=folder, env=os.environ | {"TMPDIR": folder},
                    stdin=subprocess.DEVNULL if "bisect" in arguments else subprocess.PIPE, stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL, start_new_session=True, pipesize=4096) as process:
                self.addCleanup(process.kill)
                time.sleep(1 if kept else 0.3)
                os.killpg(process.pid, signal.SIGINT)
                ended = process.wait(10)
                self.assertEqual(128 - ended if ended < 0 else ended, status)
                wait_until(lambda: not members_of(process.pid))
                self.assertEqual([path.name for path in folder.iterdir()], kept)
        self.assertIn("State:\tS", Path(f"/proc/{sleeper}/status").read_text())

    def test_huge_and_endless_input_is_refused_within_caps(self):
        elf, huge = self.program.read_bytes()[:16], self.folder / "huge"
        for arguments, start in [
            (["report"], HEADER), (["report"], (STORED / "crash.jsonl").read_bytes()[:400]),
            (["stack", "--core"], elf), (["check"], elf), (["symbolize", "0x10", "-e"], elf),
            (["profgen", "-o", "a", "--binary", self.subject, "--ps"], b""),
            (["run"], b"\0asm\1\0\0\0"), (["bisect"], b"\0asm\1\0\0\0"),
            (["replay"], (STORED / "compile.fwdump").read_bytes()[:-16]),
        ]:
            huge.write_bytes(start)
            os.truncate(huge, 20 << 30)
            for path in huge, "/dev/zero":
                with self.subTest(arguments[0], path=path):
                    result = run(PROGRAM, *arguments, path, preexec_fn=caps(1500, 10), cwd=self.folder, status=1)
                    self.assertRegex(result.stderr, f"^framewright: .*{path}")


if __name__ == "__main__":
    unittest.main()
