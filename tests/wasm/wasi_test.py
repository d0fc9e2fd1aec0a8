"""WASI does what the system does, and only inside the folders that it is given."""

import os
import re
import resource
import socket
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, run, tool
from modules import ModuleCase

HEADER = Path("/usr/include/wasm32-wasi/wasi/api.h")
LIBC = "/usr/lib/wasm32-wasi/libc.a"


def snapshot(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_nlink, path.is_file() and path.read_text())
            for path in folder.rglob("*") if "inside" not in path.parts}


class Wasi(ModuleCase):
    def test_a_program_prints_what_it_prints_natively(self):
        arguments = ["", "two words", "é", "--tier"]
        native = run(self.compile_guest("files", ending=".native"), *arguments, input="x", status=42,
                     env={"GIVEN": "a=b"}, cwd=self.new_folder())
        for given in ["--env", "GIVEN=no", "--env", "GIVEN=a=b"], ["--env", "GIVEN"]:
            result = self.wasm("--dir", f"{self.new_folder()}::/", *given, self.compile_guest("files"),
                               *arguments, input="x", status=42, env=os.environ | {"GIVEN": "a=b"})
            self.assertEqual(result.stdout, native.stdout)

    def test_no_path_leads_out(self):
        outer = self.new_folder()
        inside = outer / "inside"
        for folder in inside / "deep", outer / "empty":
            folder.mkdir(parents=True)
        for file in outer / "secret", inside / "own":
            file.write_text("text")
        links = {"up": "..", "absolute": outer, "deep/up": "../..", "magic": "/proc/self/cwd"}
        for name, target in links.items():
            (inside / name).symlink_to(target)
        paths = [f"{start}/{name}" for start in ("..", "deep/../..", outer, *links)
                 for name in ("secret", "new", "empty", "empty/", ".", "inside/own")]
        paths += ["..", "../", "/", "", "up/", "absolute/", "deep/../../"]
        before, module = snapshot(outer), self.compile_guest("paths")
        stdin = os.open(outer, os.O_RDONLY)
        self.addCleanup(os.close, stdin)
        self.assertEqual(self.wasm("--dir", inside, module, *paths, stdin=stdin, cwd=outer).stdout, "")
        (inside / "file link").symlink_to("../secret")
        done = self.wasm("--dir", inside, module, "file link").stdout.replace("file link ", "").split()
        self.assertEqual(done, ["readlink", "link", "rename", "rename", "unlink_file"])
        self.assertEqual(snapshot(outer), before)
        self.assertIn("deep/../new open\n", self.wasm("--dir", inside, module, "deep/../new").stdout)

    def test_a_standard_stream_stays_as_the_host_had_it(self):
        calls = {"fd_filestat_set_size": "i32 i64", "fd_allocate": "i32 i64 i64",
                 "fd_fdstat_set_flags": "i32 i32", "sock_shutdown": "i32 i32"}
        for name, types in calls.items():
            arguments = "".join(f"({kind}.const {1 if i == 0 else 3})" for i, kind in enumerate(types.split()))
            module = self.assemble(f"""(import "wasi_snapshot_preview1" "{name}" (func (param {types}) (result i32)))
              (memory (export "memory") 1) (func (export "f") (result i32) (call 0 {arguments}))""")
            self.assertEqual(self.wasm("--invoke", "f", module).stdout, "76\n", name)  # ENOTCAPABLE

    def test_no_file_that_its_dwarf_names_is_opened(self):
        module = self.compile_guest("nested", "-gdwarf-5", "-gsplit-dwarf")
        [split] = self.folder.glob("*.dwo")
        split.unlink()
        os.mkfifo(split)
        result = self.wasm(module, "divide", status=134, timeout=20)
        self.assertRegex(result.stderr, r"split DWARF is not used(.*\n)*.* inner at ")

    def imports(self):
        """Each function that the C library can import, with its type as that has it."""
        names = re.findall(r"^(?:__wasi_errno_t|_Noreturn void) (__wasi_\w+)\(", HEADER.read_text(), re.M)
        linked = self.folder / "all.wasm"
        run(tool("wasm-ld-19"), "--no-entry", *(f"--export={name}" for name in names), LIBC, "-o", linked)
        text = run(tool("wasm2wat"), linked).stdout
        types = dict(re.findall(r"\(type \(;(\d+);\) \(func(.*)\)\)", text))
        return {name: types[index] for name, index in re.findall(r'"(\w+)" \(func \S+ \(type (\d+)', text)}

    def test_every_function_links_and_survives_wild_arguments(self):
        imports = self.imports()
        self.assertGreaterEqual(len(imports), 45)
        del imports["proc_exit"]
        calls = "".join(
            f"(drop (call ${name} " + "".join(
                f"({kind}.const {wild if i == which else 3})"
                for i, kind in enumerate(re.findall(r"i\d\d", type)[:-1])) + "))"
            for name, type in imports.items() if name not in ("fd_close", "fd_renumber")
            for wild in (-1, 65535, 65536, 0x7fffffff) for which in range(9))
        head = "".join(f'(import "wasi_snapshot_preview1" "{name}" (func ${name} {type}))'
                       for name, type in imports.items())
        for memory in "(memory 1)", "":
            module = self.assemble(f'(module {head} {memory} (func (export "_start") {calls}))')
            self.wasm("--dir", self.new_folder(), "--env", "A=B", module)

    def test_an_address_outside_memory_is_an_error_and_a_socket_serves(self):
        module = self.assemble("""(module
          (import "wasi_snapshot_preview1" "sock_recv" (func $recv (param i32 i32 i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "sock_send" (func $send (param i32 i32 i32 i32 i32) (result i32)))
          (memory 1)
          (func (export "echo") (param $at i32) (result i32 i32)
            (i32.store (i32.const 0) (local.get $at)) (i32.store (i32.const 4) (i32.const 4))
            (call $recv (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 8) (i32.const 12))
            (call $send (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 8))))""")
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.send(b"ping")
            for address, errors in (65533, "21\n21\n"), (65532, "0\n0\n"):
                self.assertEqual(self.wasm("--invoke", "echo", module, address, stdin=theirs).stdout, errors)
            self.assertEqual(ours.recv(9), b"ping")

    def test_a_write_to_a_peer_that_has_left_is_an_error_and_no_signal(self):
        module = self.assemble("""(module
          (import "wasi_snapshot_preview1" "sock_accept" (func $accept (param i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (memory 1)
          (func (export "answer") (result i32 i32)
            (i32.store (i32.const 4) (i32.const 4))
            (call $accept (i32.const 0) (i32.const 0) (i32.const 8))
            (call $write (i32.load (i32.const 8)) (i32.const 0) (i32.const 1) (i32.const 12))))""")
        path = str(self.new_folder() / "socket")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path)
            listener.listen()
            with socket.socket(socket.AF_UNIX) as peer:
                peer.connect(path)
            self.assertEqual(self.wasm("--invoke", "answer", module, stdin=listener).stdout, "0\n64\n")  # EPIPE

    def test_more_wait_for_one_file_than_may_be_open(self):
        """Of 3,000 subscriptions, every other one reads a socket, and the rest are of the given kind."""
        module = self.assemble("""(module
          (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
          (memory 4)
          (func (export "wait") (param $kind i32) (result i32 i32 i32 i64) (local $at i32)
            (loop $next
              (i32.store offset=8 (local.get $at) (i32.const 1))
              (i32.store offset=56 (local.get $at) (local.get $kind))
              (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 96))) (i32.const 144000))))
            (call $poll (i32.const 0) (i32.const 150000) (i32.const 3000) (i32.const 144000))
            (i32.load (i32.const 144000)) (i32.load8_u (i32.const 150010)) (i64.load (i32.const 150016))))""")

        def wait(kind):
            """The error, the number of events, and the kind and size of the first."""
            result = self.wasm("--invoke", "wait", module, kind, stdin=theirs,
                               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
            return [int(word) for word in result.stdout.split()]

        clock, read, write = range(3)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.assertEqual(wait(clock), [0, 1500, clock, 0])
            self.assertEqual(wait(write), [0, 1500, write, 0])
            ours.send(b"ping")
            self.assertEqual(wait(write), [0, 3000, read, 4])

    def test_an_exit_status_that_does_not_fit_is_still_a_failure(self):
        module = self.assemble("""(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
                                  (export "exit" (func $exit)))""")
        for given, status in (0, 0), (7, 7), (256, 1), (-1, 255):
            self.assertEqual(subprocess.call([PROGRAM, "run", "--invoke", "exit", module, str(given)]), status)


if __name__ == "__main__":
    unittest.main()
