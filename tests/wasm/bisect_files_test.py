"""`bisect` runs a guest many times, and changes none of the user's files."""

import os
import signal
import subprocess
import unittest

from harness import PROGRAM, framewright, wait_until
from modules import ModuleCase

CHANGES = {"append": "a", "create": "c", "empty": "e", "set an open file's times": "f", "allocate": "g",
           "hard link": "h", "make a folder": "m", "append under several names": "n", "remove a folder": "o",
           "write at an offset": "p", "rename": "r", "symbolic link": "s", "set times": "t", "unlink": "u",
           "resize": "z"}


def state_of(folder):
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in [folder, *folder.rglob("*")]}


class Files(ModuleCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.module = cls.compile_guest("changes")

    def setUp(self):
        self.files, self.temporary = self.new_folder(), self.new_folder()
        (self.files / "log").write_text("once\n")
        (self.files / "inner").mkdir()
        (self.files / "empty").mkdir()
        os.link(self.files / "log", self.files / "inner/hard")
        (self.files / "inner").chmod(0o555)
        (self.files / "soft").symlink_to("log")
        (self.files / "outside").symlink_to(self.module.parent)
        self.folders = ["--dir", f"{self.files}/inner::/alias", "--dir", f"{self.files}::."]

    def bisect(self, change, temporary, **options):
        return framewright("bisect", "--tier", "jit", *self.folders, self.module, change,
                           env=os.environ | {"TMPDIR": str(temporary)}, **options)

    def test_each_run_starts_from_the_same_files_and_they_stay(self):
        before = state_of(self.files)
        for name, change in CHANGES.items():
            with self.subTest(name):
                result = self.bisect(change, self.temporary)
                self.assertRegex(result.stdout, r"With all \d+ steps it does what .* exits with 0")
                self.assertEqual(state_of(self.files), before)
                self.assertEqual(list(self.temporary.iterdir()), [])

    def test_the_copies_may_lie_in_the_folder_that_they_are_of(self):
        self.assertIn("exits with 0", self.bisect("a", self.files / "empty").stdout)
        self.assertEqual(list((self.files / "empty").iterdir()), [])

    def test_a_program_that_only_reads_needs_no_room_for_copies(self):
        space = os.statvfs(self.temporary)
        with open(self.files / "sparse", "w") as file:
            file.truncate(space.f_blocks * space.f_frsize)
        self.assertIn("exits with 0", self.bisect("-", self.temporary).stdout)
        self.assertIn("needs over half of the free space", self.bisect("a", self.temporary, status=1).stderr)
        self.assertEqual((self.files / "log").read_text(), "once\n")

    def test_the_copies_go_when_it_is_killed(self):
        spinning = self.assemble("""
          (import "wasi_snapshot_preview1" "path_create_directory" (func $mkdir (param i32 i32 i32) (result i32)))
          (memory 1) (data (i32.const 0) "new")
          (func (export "_start") (drop (call $mkdir (i32.const 3) (i32.const 0) (i32.const 3))) (loop (br 0)))""")
        with subprocess.Popen([PROGRAM, "bisect", "--dir", self.files, spinning], stdin=subprocess.DEVNULL,
                              env=os.environ | {"TMPDIR": str(self.temporary)}) as process:
            try:
                wait_until(lambda: list(self.temporary.glob("*/0/new")))
            finally:
                process.send_signal(signal.SIGKILL)
        wait_until(lambda: not list(self.temporary.iterdir()))
        self.assertFalse((self.files / "new").exists())


if __name__ == "__main__":
    unittest.main()
