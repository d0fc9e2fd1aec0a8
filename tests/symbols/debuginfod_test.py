"""Waiting for a debuginfod server is visible, and ends at the first failure."""

import http.server
import os
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

from binaries import build_id_of
from harness import PROGRAM, Case, framewright, run, tool

HERE = Path(__file__).parent
MODULES = 4


class Server(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.programs, cls.debug_files = [], {}
        for i in range(MODULES):
            program = cls.build(f"small{i}", "-g", f"-Wl,--build-id=0x{i + 1:040x}", HERE / "small.c")
            cls.debug_files[build_id_of(program)] = program.read_bytes()
            [cls.address] = [line.split()[0] for line in run(tool("nm"), program).stdout.splitlines()
                             if line.endswith(" main")]
            run(tool("strip"), program)
            cls.programs.append(program)
        cls.queries = "".join(f"{program} 0x{cls.address}\n" for program in cls.programs)

    def serve(self, answer):
        """Sets `environment` for a server that calls `answer` with each request's handler and build ID."""
        self.asked = []
        self.is_over = threading.Event()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(handler):
                self.asked.append(handler.path.split("/")[2])
                answer(handler, self.asked[-1])

            def log_message(*_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for cleanup in server.server_close, server.shutdown, self.is_over.set:
            self.addCleanup(cleanup)
        self.environment = os.environ | {
            "DEBUGINFOD_URLS": f"http://user:secret@127.0.0.1:{server.server_port}", "no_proxy": "*",
            "DEBUGINFOD_CACHE_PATH": tempfile.mkdtemp(dir=self.folder)}

    def send_file(self, handler, build_id):
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(self.debug_files[build_id])))
        handler.end_headers()
        handler.wfile.write(self.debug_files[build_id])

    def symbolize(self, queries=None, **variables):
        result = framewright("symbolize", input=queries or self.queries, env=self.environment | variables)
        self.assertNotIn("secret", result.stderr)
        return result

    def test_a_wait_is_announced_while_it_lasts(self):
        """`report` collects its other warnings until the end."""
        profile = self.folder / "profile.fwp"
        spinner = self.build("spinner", "-s", "-Wl,--build-id", "-x", "c", self.save_spinner())
        framewright("record", "-o", profile, "--", spinner)
        self.serve(lambda *_: self.is_over.wait())
        with subprocess.Popen([PROGRAM, "report", profile], text=True, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, cwd=self.folder,
                              env=self.environment | {"DEBUGINFOD_TIMEOUT": "300"}) as process:
            try:
                self.assertIn("waiting for debuginfod", process.stderr.readline())
                self.assertIsNone(process.poll())
            finally:
                process.kill()

    def save_spinner(self):
        path = self.folder / "spinner.c"
        path.write_text("int main(void) { for (volatile long i = 0; i < 100000000; i++) {} }")
        return path

    def test_only_the_first_module_waits_for_a_server_that_fails(self):
        def refuse_slowly(handler, _):
            time.sleep(1.2)
            handler.send_error(404)

        for cause, answer in [("nothing came for 2 s", lambda *_: self.is_over.wait()),
                              ("gave no file", refuse_slowly)]:
            with self.subTest(cause):
                self.serve(answer)
                messages = self.symbolize(**({"DEBUGINFOD_TIMEOUT": "2"} if "2 s" in cause else {})).stderr
                self.assertEqual(set(self.asked), {build_id_of(self.programs[0])})
                self.assertEqual(messages.count("is not asked again"), 1)
                self.assertIn(cause, messages)

    def test_a_slow_server_that_has_the_files_is_asked_for_all(self):
        def send_slowly(handler, build_id):
            time.sleep(1.2 if len(self.asked) == 1 else 0)
            self.send_file(handler, build_id)

        self.serve(send_slowly)
        result = self.symbolize()
        self.assertEqual(result.stdout.count("small.c:"), MODULES)
        self.assertIn("waiting for debuginfod", result.stderr)

    def test_a_dead_server_fails_once_and_cached_files_are_still_used(self):
        self.serve(self.send_file)
        self.symbolize(self.queries.splitlines()[-1])
        with socket.socket() as refusing:
            refusing.bind(("127.0.0.1", 0))
            result = self.symbolize(DEBUGINFOD_URLS=f"http://127.0.0.1:{refusing.getsockname()[1]}")
        self.assertEqual(result.stderr.count("the request failed: Connection refused"), 1)
        self.assertEqual(result.stdout.count("small.c:"), 1)


if __name__ == "__main__":
    unittest.main()
