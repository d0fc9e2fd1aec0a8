"""Short, seeded runs of each fuzz target. FUZZ_SEED and FUZZ_SCALE give other and longer ones.

In the build of `make fuzz`, libFuzzer guides each run for FUZZ_SECONDS instead. What it learns and
what it finds stay in that build's fuzz/corpus.
"""

import os
import platform
import re
import shutil
import struct
import tempfile
import unittest

from binaries import build_id_of
from bundles import compile_ir, module
from cross import TARGETS, THUMB
from fixture import FixtureCase, published_records
from harness import BUILD, SANITIZE, SOURCE, framewright, run
from modules import ModuleCase
from objects import for_macos
from reports import WITH_SCENARIOS
from subjects import compile_subject, record
from waiters import WaiterCase, plain_core

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))

# Without padding, most mutations hit something.
DENSE = ["-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]

MANGLED = ["_ZZ4mainENKUliE0_clEi", "_ZN1aI1bIiEEUt_1fEDn", "_ZN4core3fmt5write17h0123456789abcdefE",
           "_RNvCs1234_7mycrate3foo"]


class Fuzzing:
    def fuzz_guided(self, target, files, settings):
        self.runs = getattr(self, "runs", 0) + 1
        corpus = BUILD / f"fuzz/corpus/{target}-{self._testMethodName}-{self.runs}"
        corpus.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, corpus)
        seconds = int(os.environ.get("FUZZ_SECONDS", "1200"))
        run(BUILD / f"fuzz/{target}_fuzzer", f"-max_total_time={seconds}", "-timeout=20", "-verbosity=0",
            f"-max_len={2 * max(file.stat().st_size for file in files)}", f"-artifact_prefix={corpus}-",
            "-rss_limit_mb=4096", "-close_fd_mask=2", corpus, timeout=seconds + 600, env=os.environ | settings, errors="replace")

    def fuzz(self, target, rounds, *files, **settings):
        if "fuzzer" in "".join(SANITIZE):
            return self.fuzz_guided(target, files, settings)
        seed = os.environ.get("FUZZ_SEED", "1")
        rounds //= 1 if SANITIZE else 4  # these inputs run under the sanitizers too, which find more
        run(BUILD / f"fuzz/{target}_fuzzer", seed, rounds * SCALE, *files, timeout=120 * SCALE,
            env=os.environ | settings)


class Fuzz(Fuzzing, FixtureCase):
    def shapes(self, name, *flags):
        return self.build(name, *flags, SOURCE / "tests/unwind/stepping/shapes.c")

    def test_walks(self):
        self.fuzz("walk", 5000, self.shapes("walk.so", *DENSE, "-s"))

    def test_walks_and_checks_for_arm_and_aarch64(self):
        source = SOURCE / "tests/unwind/emulated/varied.c"
        for target in TARGETS:
            library, compiled = self.folder / "foreign.so", self.folder / "foreign.o"
            flags = [*DENSE, "-funwind-tables", "-Wl,-z,max-page-size=4096"]
            target.compile("gcc", source, *flags, "-s", "-o", library)
            target.compile("gcc", source, "-O2", "-funwind-tables", "-c", "-o", compiled)
            self.fuzz("walk", 500, library)
            self.fuzz("check", 1500, library, compiled)

    def test_check(self):
        compiled = self.shapes("check.o", "-O2", "-c")
        run("ar", "rc", self.folder / "check.a", compiled)
        self.fuzz("check", 5000, self.shapes("check.so", *DENSE), compiled, self.folder / "check.a")
        self.fuzz("check", 1000, self.shapes("debug.so", *DENSE, "-g1", "-fno-asynchronous-unwind-tables"))

    def test_symbols(self):
        source = SOURCE / "tests/symbols/small.c"
        library = self.build("symbols.so", *DENSE, "-g", source)
        self.fuzz("symbols", 2000, library, self.build("symbols.o", "-O2", "-gdwarf-4", "-c",
                                                       source))

    def test_symbols_that_are_packed_shared_or_mangled(self):
        def library(name, *flags):
            return self.build(name, *DENSE, "-g", *flags, SOURCE / "tests/symbols/small.c")

        mini, shared = library("mini.so", "-g0"), library("shared.so")
        run("xz", "-k", mini)
        run("objcopy", "-S", f"--add-section=.gnu_debugdata={mini}.xz", mini)
        run("dwz", "-m", self.folder / "common", shared, library("other.so"))
        (self.folder / "names.c").write_text("".join(f"void {name}(void) {{}}" for name in MANGLED))
        self.fuzz("symbols", 400, library("packed.so", "-gz"), mini, shared,
                  self.build("names.so", *DENSE, "-falign-functions=16", "-fno-ipa-icf", self.folder / "names.c"))

    def test_raw_profiles(self):
        self.fuzz("profile", 5000, self.raw)
        library = self.build("image.so", *DENSE, "-g", SOURCE / "tests/symbols/small.c")
        (self.folder / "published.fwp").write_bytes(self.raw.read_bytes() +
                                                    published_records(library))
        self.fuzz("profile", 2000, self.folder / "published.fwp")

    def objects(self, *flags):
        sources = [SOURCE / "tests/loader/features.c", SOURCE / "tests/loader/sharing.cc"]
        return [
            self.build(f"{source.stem}{len(flags)}.o", "-c", "-O1", "-fPIC", *flags, source,
                       compiler="clang-19") for source in sources
        ]

    def test_loading_elf(self):
        self.fuzz("load", 5000, *self.objects(), *self.objects("-g", "-mcmodel=large"))
        placed = self.objects("-g")[0]
        run("objcopy", "--change-section-address=.text=0x10000000", placed)
        with open(placed, "ab") as file:
            file.write(struct.pack("<H7Q", 283, 0x1000, 4, 0x2000, 0, 0x3000, 0x4000, 0))  # R_AARCH64_CALL26
        self.fuzz("load", 2000, placed)

    def test_loading_and_checking_macho(self):
        objects = self.objects(*for_macos("clang++-19"))
        self.fuzz("load", 5000, *objects)
        run("llvm-ar-19", "--format=darwin", "rc", self.folder / "macos.a", objects[0])
        self.fuzz("check", 2000, *objects, self.folder / "macos.a")

    def test_stack_maps(self):
        managed = (SOURCE / "tests/deopt/managed.ll").read_text()
        for text in managed, module(1, [2])[0]:
            compiled = compile_ir(text, self.folder / "mapped.o", "-use-registers-for-deopt-values",
                                  passes="always-inline,rewrite-statepoints-for-gc")
            self.fuzz("stack_map", 3000, compiled)

    def test_save_areas(self):
        records = b"".join(struct.pack("<IIQQ", item + 1, 1 + item % 2, 5, 6) for item in range(4))
        header = struct.pack("<4s4I44x", b"FWSA", 1, 8, 4, 2)
        (self.folder / "area").write_bytes(header + records + bytes([1] * 5 + [0] * 3))
        self.fuzz("area", 20000, self.folder / "area")

    def test_ready_tables(self):
        table = self.folder / "eh_frame"
        run("objcopy", "-Obinary", "-j.eh_frame", self.shapes("table.so", *DENSE), table)
        self.fuzz("table", 20000, table)

    def profiled(self, name, *flags):
        """A program at a fixed address, and a few of its samples without events."""
        program = compile_subject("subject.c", "probes", self.folder / name, "-no-pie",
                                  "-fuse-ld=lld", *flags)
        capture = record([program, 20], self.folder / f"{name}.txt", stacks=1, period=900)
        whole = capture.read_text()
        samples = [each for each in whole.split("\n\n\n") if "PERF" not in each]
        capture.write_text("\n\n".join(samples[-30:]))
        return program, capture, "".join(re.findall(r"PERF.*\n", whole))

    def test_captures(self):
        program, capture, events = self.profiled("sampled")
        header = "PERF_RECORD_FORK(7:7):(4242:4242)\n2\nwork 7 [001] 1.5: 9 cycles:u: \n"
        seeds = [self.folder / name for name in ("script", "probes.raw", "lines.raw")]
        seeds[0].write_text(events + header + capture.read_text()[:6000])
        for seed, flags in zip(seeds[1:], ([], ["--use-dwarf-correlation"])):
            framewright("profgen", "--binary", program, "--ps", seeds[0], "--skip-symbolization",
                        *flags, "-o", seed)
        self.fuzz("capture", 700, *seeds, FUZZ_BINARY=str(program))
        (self.folder / "listed").write_text(f"{build_id_of(program)} {program}\n")
        self.fuzz("capture", 100, self.folder / "listed", FUZZ_BINARY=str(program))

    def test_flags_and_variables(self):
        flags = ("--binary a -ps b c --perf-events=d,e -o - --format=text --use-md5=1 --max-search-depth 0x10 "
                 "--profile-density-threshold=1.5 --csspgo-preinliner=false")
        (self.folder / "flags").write_text(flags.replace(" ", "\n"))
        (self.folder / "tools").write_text("gdb, perf-map;JITDUMP:perf")
        self.fuzz("words", 3000, self.folder / "flags", self.folder / "tools")

    def test_profiled_programs(self):
        for flags in [], ["-gdwarf-4"]:
            program, capture, _ = self.profiled("whole", *flags)
            self.fuzz("profiled", 1000, program, FUZZ_CAPTURE=str(capture))
        program, capture, _ = self.profiled("split", "-gsplit-dwarf")
        run("llvm-dwp-19", "-e", program, "-o", self.folder / "package")
        self.fuzz("profiled", 1000, self.folder / "package", FUZZ_CAPTURE=str(capture),
                  FUZZ_BINARY=str(program))

    def test_the_small_readers(self):
        seeds = {
            "map": b"7f00 1c first name\n0x8000 0x20 second\r\n",
            "question": b'CODE "a file" 0x1234\n',
            "maps": b"1000-2000 r-xp 00001000 fe:01 77     /a file (deleted)\n" * 2,
            "name": b"Name:\ta\\nb",
            "pids": b"NStgid:\t12\t1",
            "stat": b"7 (a) b) S" + b" 12" * 22,
            "script": b"#! /bin/sh -e\n",
            "program": self.program.read_bytes()[:1024],
            "lane": published_records(self.program)[:300],
        }
        for name, contents in seeds.items():
            (self.folder / name).write_bytes(contents)
        self.fuzz("lines", 1500, *(self.folder / name for name in seeds))


class FuzzCrashes(Fuzzing, WaiterCase):
    """The programs are static and have no DWARF, which keeps each round short."""

    def test_raw_reports(self):
        program = self.build("runtime", *WITH_SCENARIOS, SOURCE / "tests/crash/runtime.c",
                             "-static",
                             "-Wl,-S", f"-I{SOURCE}/include", plain_core())
        for name in "generated", "agents":
            self.fuzz("crash", 600, self.crash(program, name, "a.jsonl", status=-11)["raw"])

    def fuzz_core(self, core, **settings):
        contents, seed = core.read_bytes(), self.folder / "blocks"
        blocks = (contents[at:at + 32] for at in range(0, len(contents) - 31, 32))
        seed.write_bytes(b"".join(block for block in blocks if any(block)))
        self.fuzz("core", 1000, seed, FUZZ_CORE=str(core), **settings)

    def test_the_kernels_cores(self):
        self.fuzz_core(self.dump(self.build_waiter("static", "-static", "-Wl,-S"), "generated"))

    def test_qemus_cores(self):
        program = self.folder / "crashes"
        THUMB.compile("gcc", SOURCE / "tests/crash/crashes.c", *WITH_SCENARIOS, "-Wl,-S", "-o",
                      program)
        self.fuzz_core(self.dump_emulated(THUMB, program, "in_libc"), FUZZ_BINARY=str(program),
                       FUZZ_SYSROOT=str(THUMB.root))


@unittest.skipUnless(platform.machine() == "x86_64", "the engine is for x86-64")
class FuzzWasm(Fuzzing, ModuleCase):
    def generate(self, count):
        first = int(os.environ.get("FUZZ_SEED", "1")) * 1_000_000
        folder = self.new_folder()
        result = run(BUILD / "fuzz/tiers_fuzzer", first, count, folder, timeout=200 * SCALE, cwd=folder)
        return result.stdout, sorted(folder.glob("*.wasm"), key=lambda path: path.stat().st_size)

    def test_the_tiers_agree(self):
        summary, _ = self.generate((100 if SANITIZE else 500) * SCALE)
        _, calls, traps = map(int, re.findall(r"\d+", summary))
        self.assertTrue(0 < traps < calls / 4, summary)

    def test_modules(self):
        plugin = self.build("plugin.wasm", "--target=wasm32", "-O1", "-g", "-nostdlib", "-Wl,--no-entry",
                            SOURCE / "examples/wasm/plugin.c", compiler="clang-19")
        texts = [self.assemble(SOURCE / f"tests/wasm/{name}.wat") for name in ("chain", "embedded")]
        self.fuzz("module", 700, plugin, *texts, self.generate(6)[1][0])

    def test_wasi(self):
        """A seed makes a folder, a file and a link that leads out, and then calls one function."""
        table = re.findall(r'X\((\w+), "(\w*)"', (SOURCE / "src/wasm/wasi/call.h").read_text())
        numbers = {name: number for number, (name, _) in enumerate(table)}
        folder, file, link, up, vector, result = 128, 132, 136, 140, 144, 160
        start = bytes([numbers["path_create_directory"], 3, folder, 1,
                       numbers["path_symlink"], up, 2, 3, link, 1,
                       numbers["path_open"], 3, 0, file, 3, 1, 255, *[255] * 8, 0, 0, result])
        seeds = self.new_folder()
        for name, letters in table:
            usual = {"d": 3 if name.startswith("path") or "dir" in name else 0, "p": file, "v": vector, "n": 3,
                     "i": 1, "I": 1}
            call = bytes([numbers[name], *(usual.get(letter, result) for letter in letters)])
            (seeds / name).write_bytes((start + call).ljust(folder, bytes([numbers["sched_yield"]])) +
                                       b"a\0\0\0a/b\0l/x\0../x" + struct.pack("<4I", result, 8, 0, 4) + bytes(160))
        with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:  # on a disk it mostly waits
            self.fuzz("wasi", 60, *seeds.iterdir(), FUZZ_FOLDER=in_memory)

    def test_dumps_and_texts(self):
        folder = self.new_folder()
        module = self.assemble(re.sub(r"\(import .*", "(func $host (param i32) (result i32) (local.get 0))",
                                      (SOURCE / "tests/wasm/embedded.wat").read_text()))
        options = "sync,eager,threshold=9,dump=fib,trace=dce,inline=peek"
        log = self.wasm("--jit", options, "--invoke", "fib", module, 9, cwd=folder).stderr
        (folder / "graph").write_text(re.sub(" *;.*", "", log.split("; after dce\n")[1].split("framewright:")[0]))
        (folder / "options").write_text(options)
        self.fuzz("compilation", 1500, *folder.iterdir())


if __name__ == "__main__":
    unittest.main()
