"""Real programs print what their native builds print."""

import re
import unittest

from guests import esbuild, guest
from harness import BUILD, SANITIZE, SOURCE, run, tool
from modules import GUESTS, ModuleCase

FORCED = "verify,sync,eager,threshold=20"
WAYS = [["--tier", "interp"], ["--tier", "jit", "--jit", "verify"], [], ["--jit", FORCED],
        *(["--jit", f"{FORCED},deopt-every={every}"] for every in (1, 7, 1000))]
TEXT = "".join(path.read_text() for path in sorted(SOURCE.glob("src/wasm/*/*.c")))


class Programs(ModuleCase):
    def expect_same(self, name, *arguments, text="", tidy=str):
        native = run(guest(BUILD, name, ".native", "-O0"), *arguments, input=text,
                     cwd=self.new_folder())
        self.assertRegex(native.stdout, r"\d{4}")
        for way in WAYS[2:5] if SANITIZE else WAYS:
            with self.subTest(way=way):
                result = self.wasm("--dir", f"{self.new_folder()}::/", *way, guest(BUILD, name),
                                   *arguments, input=text)
                self.assertEqual((tidy(result.stdout), result.stderr), (tidy(native.stdout), ""))

    def test_sqlite_with_a_file(self):
        self.expect_same("sqlite", "--size", "2", "--verify", "--nosync", "--journal", "off", "test.db",
                         tidy=lambda text: re.sub(r" +[\d.]+s\n", "\n", text))

    def test_lua(self):
        self.expect_same("lua", "1", text=(GUESTS / "work.lua").read_text())

    def test_zlib(self):
        self.expect_same("zlib", "200", text=TEXT)

    def test_bzip2(self):
        self.expect_same("bzip2", "100", text=TEXT)

    def test_stb(self):
        self.expect_same("stb", "90")

    def test_esbuild_bundles_typescript(self):
        project = self.new_folder()
        (project / "main.ts").write_text(
            'import { fib } from "./fib"; enum Size { Big = 20 }\nconsole.log(fib(Size.Big));\n')
        (project / "fib.ts").write_text(
            "export const fib = (n: number): number => n < 2 ? n : fib(n - 1) + fib(n - 2);\n")
        for way in [[]] if SANITIZE else [WAYS[0], [], ["--jit", f"{FORCED},deopt-every=1000"]]:
            with self.subTest(way=way):
                result = self.wasm("--dir", f"{project}::/", *way, esbuild(BUILD), "--bundle",
                                   "--minify", "/main.ts")
                self.assertEqual(result.stderr, "")
                self.assertEqual(run(tool("node"), input=result.stdout).stdout, "6765\n")


if __name__ == "__main__":
    unittest.main()
