"""`catch` on the programs that its agent cannot enter, from outside."""

import os
import shutil
import unittest
from pathlib import Path
from signal import SIGABRT, SIGSEGV

from harness import LIBDIR, PROGRAM, SOURCE, run
from profiles import ProfileCase
from reports import WITH_SCENARIOS, ReportCase, core_limit, names, thread_named

HERE = Path(__file__).parent
GO = "/usr/lib/go-1.19/bin/go"


class Tracing(ProfileCase, ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.folder.chmod(0o755)
        cls.crashes, cls.handlers, cls.launcher = (
            cls.build(source.stem, *WITH_SCENARIOS, "-static", source)
            for source in (SOURCE / "tests/crash/crashes.c", SOURCE / "tests/crash/handlers.c", HERE / "confined.c"))

    def catch(self, *command, **settings):
        return self.crash(PROGRAM, "catch", "--", *command, **settings)

    def build_go(self, *flags):
        run(GO, "build", *flags, "-o", self.folder / "panics", HERE / "panics.go",
            env=os.environ | {"GOCACHE": self.folder / "cache", "HOME": self.folder})
        return self.folder / "panics"

    def test_a_static_program_has_its_report_and_the_user_is_told_what_changes(self):
        for name, signal, signature in [("bad_write", SIGSEGV, "SIGSEGV | store | bad_write | main"),
                                        ("failed_assertion", SIGABRT, "| failed_assertion | main"),
                                        ("thread_overflow", SIGSEGV, "stack overflow | ping | pong")]:
            report = self.catch(self.crashes, name, status=128 + signal)
            self.assertIn(signature, report["signature"])
            self.assertRegex(report["run"].stderr, "^framewright: .* is statically linked, .* no debugger can attach")

    def test_its_other_threads_have_their_stacks(self):
        report = self.catch(self.crashes, "bystanders", status=139)
        self.assertIn(" spinning begin_thread ", names(thread_named(report, "spinning")))
        self.assertIn(" wait_for_ever masked ", names(thread_named(report, "masked")))

    def test_it_is_caught_however_it_is_started(self):
        spawn = f"import os; os.waitpid(os.posix_spawn('{self.crashes}', ['x', 'bad_read'], {{}}), 0)"
        for command, status in [(["sh", "-c", f"{self.crashes} bad_read; exit 3"], 3), (["python3", "-c", spawn], 0),
                                ([self.launcher, "", "sh", "-c", f"{self.crashes} bad_read; exit 3"], 3)]:
            self.assertIn("bad_read | main", self.catch(*command, status=status)["signature"])

    def test_the_program_that_spawned_it_is_not_left_traced(self):
        script = (f"import os; os.waitpid(os.posix_spawn('{self.launcher}', ['x'], {{}}), 0);"
                  "print(open('/proc/self/status').read())")
        self.assertIn("TracerPid:\t0\n", self.catch("python3", "-c", script, status=0, reports=0)["run"].stdout)

    def test_a_program_with_handlers_ends_as_alone_and_only_a_crash_is_reported(self):
        for reports, scenarios in [(0, ["mends", "jumps", "survives_raise", "interrupts", "ignores"]),
                                   (1, ["chains", "once", "resets", "reraises", "aborts", "exits_at_once"])]:
            for name in scenarios:
                with self.subTest(name):
                    alone = run(self.handlers, name, status=None, preexec_fn=core_limit(0))
                    status = 128 - alone.returncode if alone.returncode < 0 else alone.returncode
                    report = self.catch(self.handlers, name, status=status, reports=reports)
                    self.assertEqual(report["run"].stdout, alone.stdout)
                    if reports:
                        self.assertEqual(report["signature"], f"SIGSEGV | bad_write | {name} | main")

    def test_a_signal_that_is_ignored_ends_no_wait(self):
        source = self.folder / "waits.c"
        source.write_text("""#include <sys/epoll.h>\n#include <unistd.h>
            int main(void) {
                if (fork() == 0) return usleep(100000);
                return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 500) != 0; }""")
        self.catch(self.build("waits", source, "-static"), status=0, reports=0)

    def test_a_child_that_needs_ptrace_itself_is_let_go(self):
        result = self.catch(self.launcher, "", "strace", "-o", os.devnull, "echo", "traced", status=0, reports=0)["run"]
        self.assertEqual(result.stdout, "traced\n")
        self.assertIn("strace may use ptrace or look for a tracer", result.stderr)

    def test_a_program_that_looks_for_a_tracer_finds_none(self):
        source = self.folder / "wary.c"
        source.write_text("""#include <stdio.h>\n#include <string.h>
            int main(void) {
                char text[4096] = "";
                fread(text, 1, sizeof text - 1, fopen("/proc/self/status", "r"));
                return !strstr(text, "TracerPid:\\t0"); }""")
        wary = self.build("wary", source, "-static", "-w")
        for command in [wary], [self.launcher, "", wary]:
            self.assertRegex(self.catch(*command, status=0, reports=0)["run"].stderr,
                             "wary .*may use ptrace or look for a tracer, so it runs without crash reports")

    @unittest.skipUnless(os.getuid() == 0, "only root can make a setuid program")
    def test_a_setuid_child_keeps_its_privileges(self):
        home = self.new_folder()
        home.chmod(0o777)
        shutil.copytree(LIBDIR / "framewright", home / LIBDIR.name / "framewright")
        (home / "bin").mkdir()
        catcher, privileged = shutil.copy(PROGRAM, home / "bin"), Path(shutil.copy("/usr/bin/id", home))
        privileged.chmod(0o4755)
        command = [self.launcher, "", privileged, "-u"]
        settings = {"user": 65534, "group": 65534, "cwd": home}
        self.assertEqual(run(catcher, "catch", *command, **settings).stdout, run(*command, **settings).stdout)

    def test_a_fault_that_go_turns_into_a_fatal_panic_is_a_crash(self):
        for flags in [], ["-ldflags=-linkmode=external"]:
            with self.subTest(flags):
                program = self.build_go(*flags)
                self.catch(program, status=0, reports=0)
                self.catch(program, "exit", status=2, reports=0)
                for mode, status in ("single", 2), ("crash", 134):
                    report = self.catch(program, "fault", status=status, env={"GOTRACEBACK": mode})
                    self.assertRegex(report["signature"], r"^SIGSEGV \| main\.store")
                    self.assertIn("panic: runtime error", report["run"].stderr)
        self.assertEqual(self.record(program).stdout, "survived\n")


if __name__ == "__main__":
    unittest.main()
