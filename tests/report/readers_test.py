"""pprof and Firefox Profiler files, in their real readers."""

import os
import unittest

from fixture import HOSTILE, FixtureCase
from harness import BUILD, run, tool

FIREFOX_READER = BUILD / "firefox-reader/bin"


class Readers(FixtureCase):
    def pprof(self, *options):
        go = os.environ | {
            "PATH": f"/usr/lib/go-1.19/bin:{os.environ['PATH']}",
            "HOME": self.folder
        }
        return run("go", "tool", "pprof", *options, self.write("out.pb.gz"), env=go).stdout

    def test_pprof_has_the_times_lines_and_threads(self):
        top = self.pprof("-top", "-lines")
        self.assertIn("Total samples = 100ms", top)
        self.assertRegex(top, r"60ms +60.00%.* innermost \S*small.c:12 \(inline\)")
        self.assertRegex(top, r"0 +0% .* 90ms +90.00% +main \S*small.c:33")
        self.assertIn(HOSTILE, top)
        self.assertRegex(self.pprof("-tags"), r'10.0ms \(10.00%\): second "one"')

    @unittest.skipUnless(FIREFOX_READER.exists() or os.environ.get("CI"), "needs Node 24")
    def test_the_firefox_profiler_has_the_threads_and_functions(self):
        path = f"{FIREFOX_READER}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "HOME": self.folder}

        def reader(*arguments, status=0):
            program = tool(FIREFOX_READER / "profiler-cli")
            return run(program, *arguments, env=environment, status=status)

        profile = self.write("out.json")
        self.addCleanup(reader, "stop", "--all", status=None)
        # It gives its own daemon half a second to start, which a busy machine may miss.
        if all(reader("load", profile, status=None).returncode != 0 for _ in range(20)):
            reader("load", profile)
        self.assertIn('second "one"', reader("profile", "info").stdout)
        reader("thread", "select", "t-0")
        functions = reader("thread", "functions").stdout
        self.assertRegex(functions, r"innermost.*self: 60\b")
        self.assertRegex(functions, r"main.*total: 90\b")


if __name__ == "__main__":
    unittest.main()
