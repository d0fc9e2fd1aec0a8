"""Where `framewright symbolize` finds debug information, and what it says without any."""

import functools
import http.server
import json
import os
import re
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from binaries import build_id_of
from harness import PROGRAM, Case, framewright, run, tool

HERE = Path(__file__).parent
CHAIN = ["innermost small.c:12", "middle small.c:17", "hidden small.c:27"]


def objcopy(*arguments):
    run(tool("objcopy"), *arguments)


class Sources(Case):
    def setUp(self):
        self.home = Path(tempfile.mkdtemp(dir=self.folder))
        self.store = self.home / "store"
        self.store.mkdir()

    def compile(self, *flags, name="small"):
        """Builds the program, and notes the address of its call of printf."""
        path = self.home / name
        run(tool("gcc"), "-O1", "-g", "-rdynamic", *flags, HERE / "small.c", "-o", path,
            cwd=self.home)
        listing = run(tool("objdump"), "-d", path).stdout
        self.address = "0x" + re.search(r"(\w+):.*call.*<printf@plt>", listing)[1]
        return path

    def split(self, path, debug):
        debug.parent.mkdir(parents=True, exist_ok=True)
        objcopy("--only-keep-debug", path, debug)
        objcopy("--strip-all", path)
        return debug

    def frames(self, path, *options, **settings):
        arguments = ["-s", "--output-style=JSON", "-e", path, *options, self.address]
        result = framewright("symbolize", *arguments, **settings)
        self.warnings = result.stderr
        return [
            f"{frame['FunctionName']} {frame['FileName']}:{frame['Line']}"
            for frame in json.loads(result.stdout)[0]["Symbol"]
        ]

    def expect_chain(self, path, *options, **settings):
        self.assertEqual(self.frames(path, *options, **settings), CHAIN)
        self.assertEqual(self.warnings, "")

    def test_compressed_sections(self):
        for flag in "-gz=zlib", "-gz=zlib-gnu":
            with self.subTest(flag):
                self.expect_chain(self.compile(flag))

    def test_a_debug_file_by_build_id(self):
        program = self.compile()
        digits = build_id_of(program)
        self.split(program, self.store / ".build-id" / digits[:2] / f"{digits[2:]}.debug")
        self.expect_chain(program, "--debug-dir", self.store)

    def test_a_debug_file_by_link(self):
        for flag in "--build-id", "--build-id=none":
            for place in "", ".debug", "store", f"store{self.home}":
                with self.subTest(flag=flag, place=place):
                    program = self.compile(f"-Wl,{flag}")
                    debug = self.split(program, self.home / place / "linked.dbg")
                    objcopy(f"--add-gnu-debuglink={debug}", program)
                    self.expect_chain(program, "--debug-dir", self.store)
                    debug.unlink()

    def test_the_debug_file_of_another_build_is_not_used(self):
        for flag, cause in ("--build-id", "build ID"), ("--build-id=none", "checksum"):
            with self.subTest(flag):
                other = self.compile(f"-Wl,{flag}", '-DGREETING="good morning to you all"',
                                     name="other")
                program = self.compile(f"-Wl,{flag}")
                debug = self.split(program, self.home / "linked.dbg")
                objcopy(f"--add-gnu-debuglink={debug}", program)
                self.split(other, debug)
                self.assertEqual(self.frames(program), [" :0"])
                self.assertIn(f"{debug} is not used for {program}: its {cause} differs",
                              self.warnings)

    def test_a_file_shared_through_dwz(self):
        for flags in [], ["--dwarf-5"]:
            with self.subTest(flags=flags):
                other, program = self.compile(name="other"), self.compile()
                shared = self.home / "shared.debug"
                run(tool("dwz"), *flags, "-m", shared, program, other)
                self.expect_chain(program)
                shared.unlink()
                self.assertRegex(self.frames(program)[0], "^hidden .*:0$")
                self.assertIn(f"{shared}, which it needs, is not found", self.warnings)

    def test_split_dwarf(self):
        for version in "-gdwarf-4", "-gdwarf-5":
            with self.subTest(version):
                program = self.compile("-gsplit-dwarf", version)
                self.expect_chain(program)
                next(self.home.glob("*.dwo")).unlink()
                self.assertEqual(self.frames(program), ["hidden small.c:12"])
                self.assertIn(".dwo is missing or has changed", self.warnings)

    def test_the_symbols_in_gnu_debugdata(self):
        program = self.compile("-g0")
        mini = self.split(program, self.home / "mini")
        run(tool("xz"), mini)
        objcopy(f"--add-section=.gnu_debugdata={mini}.xz", program)
        self.assertRegex(self.frames(program)[0], "^hidden .*:0$")

    def test_the_nearest_export_is_never_named(self):
        program = self.compile()
        objcopy("--strip-all", program)
        self.assertEqual(
            framewright("symbolize", "-e", program, self.address).stdout, "??\n??:0:0\n\n")
        exports = run(tool("nm"), "-D", program).stdout
        self.address = "0x" + re.search(r"(\w+) T exported", exports)[1]
        self.assertEqual(self.frames(program), ["exported :0"])

    def test_debuginfod_is_asked_only_when_the_user_names_a_server(self):
        program = self.compile()
        self.split(program, self.store / "buildid" / build_id_of(program) / "debuginfo")
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=self.store)
        with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            cached = {**os.environ, "DEBUGINFOD_CACHE_PATH": str(self.home / "cache")}
            url = f"http://127.0.0.1:{server.server_port}"
            self.expect_chain(program, env={**cached, "DEBUGINFOD_URLS": url, "no_proxy": "*"})
            self.assertEqual(self.frames(program, env=cached), [" :0"])

    def test_the_lines_of_a_dropped_function_are_not_given_for_live_code(self):
        """The oracle is the same source without that function, which gives the same code."""
        dead = "void dead(void) {\n" + "".join(f"  counter += {i};\n" for i in range(2000)) + "}\n"
        live = "int main(void) {\n" + "".join(f"  counter ^= {i};\n" for i in range(50)) + "}\n"
        for compiler, *flags in (["gcc"], ["gcc", "-gdwarf-3", "-gz"], ["gcc", "-gno-as-loc-support", "-fuse-ld=gold"],
                                 ["clang-19", "-gdwarf64", "-fuse-ld=lld"]):
            answers = []
            for text in dead, "\n" * dead.count("\n"):
                (self.home / "dead.c").write_text("volatile int counter;\n" + text + live)
                run(tool(compiler), "-g", "-O1", *flags, "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections",
                    "dead.c", "-o", "dead", cwd=self.home)
                start, size = (int(word, 16) for word in
                               re.search(r"(\w+) (\w+) T main", run(tool("nm"), "-S", self.home / "dead").stdout).groups())
                answers.append(framewright("symbolize", "-e", self.home / "dead", *map(hex, range(start, start + size))).stdout)
            with self.subTest(compiler=compiler, flags=flags):
                self.assertIn("dead.c:2030", answers[1])
                self.assertTrue(answers[0] == answers[1])

    def test_each_line_of_a_pipe_is_answered_at_once(self):
        command = [PROGRAM, "symbolize", "--no-inlines", "-e", self.compile()]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as process:
            lines = f" {self.address}\r", "nonsense", f"{self.address}\r0x10"
            for line, name in zip(lines, ("hidden", "??", "hidden")):
                print(line, file=process.stdin, flush=True)
                self.assertEqual([process.stdout.readline() for _ in range(3)][0], f"{name}\n")
            self.assertRegex(process.communicate()[1], "input: line 2: .*\n.*line 3: only the")

    def test_a_file_that_cannot_be_read_is_named(self):
        for path in self.home / "missing", self.home, HERE / "small.c":
            with self.subTest(path):
                self.assertIn(f"{path}: ",
                              framewright("symbolize", "-e", path, "0", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
