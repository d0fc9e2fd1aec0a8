"""The installed tree, after it has been moved, and the examples built on it."""

import math
import os
import re
import shlex
import unittest
from pathlib import Path

from debuggers import backtrace, gdb, perf_stacks
from harness import BUILD, LIBDIR, SOURCE, WITH_SUPPORT, run, tool
from profiles import Profile, ProfileCase

HERE = Path(__file__).parent


class Installed(ProfileCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(tool("cmake"), "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved here")
        cls.libdir = cls.prefix / LIBDIR.relative_to(BUILD)
        cls.examples = cls.folder / "examples"
        where = ["-S", cls.prefix / "share/doc/framewright/examples", "-B", cls.examples]
        run("cmake", *where, f"-DCMAKE_PREFIX_PATH={cls.prefix}")
        run("cmake", "--build", cls.examples)

    def flags(self, *arguments):
        environment = os.environ | {"PKG_CONFIG_PATH": self.libdir / "pkgconfig"}
        return shlex.split(
            run("pkg-config", "--cflags", "--libs", *arguments, env=environment).stdout)

    def archives(self, *names):
        return [f"-l:lib{flag[2:]}.a" if flag.startswith("-lframewright") else flag
                for flag in self.flags("--static", *names)]

    def expect_sorting(self, profile):
        self.assertGreater(profile.time_in("^the sorter;.*;main;.*qsort"), 50, profile.summary)

    def profile_itself(self, *command):
        raw = self.folder / "self.fwp"
        raw.write_bytes(run(*command, text=False, errors=None).stdout)
        return self.report(raw)

    def test_the_manuals_links_lead_somewhere(self):
        links = [page.parent / link for page in (self.prefix / "share/doc/framewright").rglob("*.md")
                 for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
        self.assertGreater(len(links), 30)
        self.assertEqual([link for link in links if not link.exists()], [])

    def test_the_program_finds_its_agent(self):
        output = self.folder / "installed.folded"
        command = [self.prefix / "bin/framewright", "record", "-o", output]
        self.expect_sorting(Profile(output, run(*command, self.examples / "self_profile")))

    def test_a_program_profiles_itself_also_under_record(self):
        self.expect_sorting(self.profile_itself(self.examples / "self_profile"))
        record = [self.prefix / "bin/framewright", "record", "-o", self.folder / "outer.fwp"]
        self.expect_sorting(self.profile_itself(*record, self.examples / "self_profile"))

    def test_the_heap_profiler_finds_the_bytes(self):
        output = self.folder / "heap.folded"
        preload = {"LD_PRELOAD": self.examples / "libheap_profile.so", "HEAP_PROFILE": output}
        run(self.build("allocates", "-O2", HERE / "allocates.c"), env=os.environ | preload)
        self.assertRegex(output.read_text(), r"_start;.*;main;make_blocks;malloc 123400\n")

    def test_a_runtime_survives_its_optimizer_and_reports(self):
        self.assertIn("rehash stays", run(self.examples / "crash_report", cwd=self.folder).stdout)
        printed = run(self.prefix / "bin/framewright", "report",
                      *self.folder.glob("*.jsonl")).stdout
        for part in "SIGSEGV in hoist_invariants", "optimizing rehash > hoisting", "br_if 0":
            self.assertIn(part, printed)

    def test_the_tiny_language_overflows_into_its_interpreter(self):
        lines = [f"{n}! = {math.factorial(n):{'d' if n < 21 else '.10g'}}" for n in range(16, 24)]
        printed = run(self.examples / "tiny_language").stdout.splitlines()
        self.assertEqual([line for line in printed if "!" in line], lines)
        self.assertIn("  factorial keeps overflowing, and is invalidated", printed)

    def test_the_tiny_language_dumps_replays_and_bisects(self):
        program = self.examples / "tiny_language"
        self.assertIn("= 5050", run(program, "recurse", cwd=self.folder).stdout)
        [log] = self.folder.glob("*.fwdump.log")
        self.assertRegex(log.read_text(), r"      triangle is compiled at .*\ncompiling triangle: calls nest")
        self.assertEqual(run(program, "bisect").stdout,
                         "step 1 of 2: compiling factorial: the product in times needs no guard\n")

    def test_a_host_runs_a_plugin(self):
        plugin = self.build("plugin.wasm", "--target=wasm32", "-O1", "-g", "-nostdlib", "-Wl,--no-entry",
                            SOURCE / "examples/wasm/plugin.c", compiler="clang-19")
        source = SOURCE / "examples/wasm/host.c"
        shared = self.build("host", source, *self.flags("framewright-wasm"), f"-Wl,-rpath,{self.libdir}")
        for host in self.examples / "wasm_host", shared, self.build("host2", source, *self.archives("framewright-wasm")):
            self.assertRegex(run(host, plugin).stdout,
                             rf"the sum is {sum(i // 7 for i in range(10**6))}\n.*\n"
                             r"trap: integer divide by zero\n  share at \S*plugin.c:14\n  sum_of_shares at")

    def test_every_tool_sees_the_frames_of_libtcc(self):
        command = self.examples / "tcc_host", SOURCE / "examples/tcc/guest.c"
        profile = self.record(*command)
        self.assertGreater(profile.time_in(";main;main;keep_busy;shuffle;.*msort.*;compare;scramble$"), 10)
        self.assertEqual(profile.complete, 100)
        printed = run(self.prefix / "bin/framewright", "catch", "-o", self.folder / "tcc.report", *command,
                      "crash", status=139).stderr
        self.assertRegex(printed, r"#0 .* scramble \(generated, \+(0x\w+)\)\n(.*\n)*  pc .* scramble\+\1 \(generated\)")
        self.assertRegex(printed, r"Top of the stack(.*\n)*.* compare\+0x\w+ \(generated\)")
        self.assertRegex(" ".join(backtrace(gdb(["run", "bt"], *command, "crash"))),
                         "^scramble compare .* shuffle keep_busy main main")
        stacks, _ = perf_stacks(self.folder, *command, FRAMEWRIGHT_JIT="jitdump")
        self.assertEqual({stack.endswith("_start") for stack in stacks if "scramble" in stack}, {True})

    def test_a_kernels_items_bail_out(self):
        sources = self.prefix / "include/framewright/kernel.clh", SOURCE / "examples/kernel/collatz.cl"
        result = run(self.examples / "kernel", *sources,
                     env=os.environ | {"POCL_CACHE_DIR": self.folder})
        self.assertRegex(result.stdout, r"^837799 takes 524 steps; [1-9]\d+ items bailed out")

    def test_pkg_config_serves_shared_and_static_links(self):
        source = SOURCE / "examples/self_profile.c"
        shared = self.build("shared", source, *self.flags("framewright"), f"-Wl,-rpath,{self.libdir}")
        static = self.build("static", "-static", source, *self.flags("--static", "framewright"))
        self.expect_sorting(self.profile_itself(shared))
        self.expect_sorting(self.profile_itself(static))
        self.build("heap.so", "-shared", "-fPIC", "-Wl,-z,defs", source.with_name("heap_profile.c"),
                   *self.archives("framewright-symbols", "framewright"))

    def test_a_thread_ends_after_a_library_with_the_archive_is_closed(self):
        include = f"-I{self.prefix}/include"
        host = self.build("unloading", WITH_SUPPORT, include, HERE / "unloading.c")
        for flags, fate in [(["-DWITH_CRASH_STACK", *self.archives("framewright")], "stays\n"),
                            ([include, self.libdir / "libframewright.a"], "gone\n")]:
            plugin = self.build("plugin.so", "-shared", "-fPIC", WITH_SUPPORT, HERE / "plugin.c", *flags)
            self.assertEqual(run(host, plugin).stdout, fate)

    def test_each_header_stands_alone_in_c_and_cxx(self):
        for header in (self.prefix / "include/framewright").glob("*.h"):
            for language in ["-xc", "-std=c11"], ["-xc++", "-std=c++11"]:
                strict = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic-errors", "-Werror"]
                run("gcc", *language, *strict, f"-I{self.prefix}/include", header)

    def test_the_libraries_export_exactly_what_the_headers_declare(self):
        headers = "".join(path.read_text()
                          for path in (self.prefix / "include/framewright").iterdir())
        declared = set(re.findall(r"^FW_API [^;]*?\b(fw_\w+)\(", headers, re.MULTILINE))
        declared |= {"__jit_debug_descriptor", "__jit_debug_register_code"}  # gdb's protocol
        declared |= {"__llvm_deoptimize"}
        for ending, option in (".so", "-D"), (".a", "-g"):
            listing = run("nm", option, "--defined-only", *self.libdir.glob(f"lib*{ending}")).stdout
            self.assertEqual(set(re.findall(r"^\w+ \w (\S+)", listing, re.MULTILINE)), declared)

    def test_the_core_needs_libc_alone(self):
        dynamic = run("readelf", "-d", self.libdir / "libframewright.so").stdout
        needed = set(re.findall(r"NEEDED.*\[(.*)\]", dynamic))
        self.assertEqual(needed - {"ld-linux-x86-64.so.2"}, {"libc.so.6"})


if __name__ == "__main__":
    unittest.main()
