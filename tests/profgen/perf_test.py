"""The real perf: what it records here, and how it prints branches."""

import os
import re
import shutil
import signal
import unittest
from collections import Counter

from comparing import MODES, ProfgenCase, split_capture, totals
from harness import run, tool
from perf_data import as_perf_data
from subjects import compile_subject


class Perf(ProfgenCase):
    def perf_record(self, name, *command):
        path = self.folder / name
        run(tool("perf"), "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "5000", "-o", path,
            *command)
        return path

    def script(self, data, *flags):
        return self.save("script", run("perf", "script", "-i", data, *flags).stdout)

    def test_branches_in_perf_data(self):
        for kind, stacks in MODES:
            with self.subTest(kind=kind, stacks=stacks):
                program, capture = self.recorded(kind, stacks)
                data = self.save("perf.data", as_perf_data(*split_capture(capture), stacks))
                expected = self.llvm(program, capture).stdout
                self.assert_same_text(self.ours(program, None, "--perfdata", data, preexec_fn=lambda:
                                                signal.signal(signal.SIGCHLD, signal.SIG_IGN)), expected)
                script = self.script(data, "--show-mmap-events", "-F",
                                     "comm,pid,tid,event,ip,sym,dso,brstack")
                self.assert_same_text(self.ours(program, script), expected)
                if not stacks:
                    self.assert_as_llvm(program, None, "--perfdata", data)

    def test_plain_samples(self):
        program = self.program()
        data = self.perf_record("plain.data", "sh", "-c",
                                f"{program} 30000 & {program} 30000; wait")
        result = self.attempt(program, None, "--perfdata", data)
        names = run("perf", "script", "-i", data, "-F", "ip,sym,dso").stdout
        by_function = Counter(re.findall(rf" (\w+) \({program}\)", names))
        self.assertGreater(by_function.total(), 200)
        used = int(re.search(r"(\d+) of \d+ samples used", result.stderr)[1])
        self.assertAlmostEqual(used, by_function.total(), delta=5)
        summed = totals(self.ours(program, None, "--perfdata", data, "--update-total-samples"))
        self.assertEqual({name: summed[name][0] for name, _ in by_function.most_common(5)},
                         dict(by_function.most_common(5)))
        for flags in ["-F", "ip"], []:
            self.assert_same_text(
                self.ours(program, self.script(data, "--show-mmap-events", *flags)), result.stdout)
        raw = self.ours(program, None, "--perfdata", data, "--skip-symbolization")
        self.assert_same_text(self.ours(program, None, "--up", "-", input=raw), result.stdout)
        self.assert_same_text(
            self.llvm(program, None, "--up", self.save("raw", raw), "--leading-ip-only").stdout,
            result.stdout)

    def test_plain_samples_with_call_stacks_and_probes(self):
        program = shutil.copy(self.program(kind="probes"), self.folder / "cc1")
        data = self.perf_record("stacks.data", "-g", "-d", program, 30000)
        profile = self.ours(program, None, "--perfdata", data)
        self.assertNotIn("CFGChecksum", profile)
        self.assertIn("last_stop", profile)
        for flags in [], ["-F", "comm,ip,dso"], ["-F", "+addr"]:
            script = self.script(data, "--show-mmap-events", *flags)
            self.assert_same_text(self.ours(program, script), profile)

    def test_build_ids(self):
        program = compile_subject("subject.c", "lines", self.folder / "server")
        captures = [self.perf_record("ids.data", program, 20000),
                    self.perf_record("mmap.data", "--buildid-mmap", "-g", program, 20000)]
        renamed = shutil.copy(program, self.folder / "renamed")
        compile_subject("subject.c", "lines", program, "-O1")
        self.assert_same_text(self.ours(renamed, self.script(captures[1], "--show-mmap-events")),
                              self.ours(renamed, None, "--perfdata", captures[1]))
        for data in captures:
            with self.subTest(data.name):
                self.assertIn("last_stop:", self.ours(renamed, None, "--perfdata", data))
                self.assertIn(f"the build ID of {program} in the capture differs",
                              self.attempt(program, None, "--perfdata", data, status=1).stderr)

    def test_the_folder_of_a_recording_with_threads(self):
        data = self.perf_record("folder.data", "--threads", self.program(), 20000)
        self.assertTrue(data.is_dir())
        self.assertIn("last_stop:", self.ours(self.program(), None, "--perfdata", data))

    def test_failures_of_perf(self):
        program, capture = self.recorded()
        self.assertIn(f"{capture}: `perf evlist` cannot read it",
                      self.attempt(program, None, "--perfdata", capture, status=1).stderr)
        result = self.attempt(program, None, "--perfdata", capture, status=1,
                              env=os.environ | {"PATH": "/none"})
        self.assertIn("cannot run perf", result.stderr)


if __name__ == "__main__":
    unittest.main()
