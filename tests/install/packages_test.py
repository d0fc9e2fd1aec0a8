"""The Debian package and the source archive, used as a stranger would."""

import os
import re
import shutil
import unittest

from harness import BUILD, Case, run, tool

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

CLIENT = """cmake_minimum_required(VERSION 3.21)
project(Client C)
include(FetchContent)
FetchContent_Declare(Framewright GIT_REPOSITORY file://{0} GIT_TAG main)
FetchContent_MakeAvailable(Framewright)
add_executable(client {0}/examples/crash_report.c)
target_link_libraries(client Framewright::framewright)
"""


class Packages(Case):
    def pack(self, configuration, pattern):
        run(tool("cpack"), "--config", BUILD / configuration, "-B", self.folder, timeout=300)
        [made] = self.folder.glob(pattern)
        return made

    def test_an_ordinary_user_runs_the_debian_package(self):
        package = self.pack("CPackConfig.cmake", "framewright_*.deb")
        depends = run("dpkg-deb", "-f", package, "Depends").stdout
        self.assertRegex(depends, r"libc6 \(>= [\d.]+\).*libdw1")
        self.assertNotRegex(depends, r"\((<|=)", "a newer library must do")
        run("dpkg-deb", "-x", package, self.folder / "root")
        for path in (self.folder / "root").rglob("*"):
            if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
                self.assertNotIn("GLIBC_PRIVATE", run(tool("readelf"), "-V", path).stdout, path)
        program, home = self.folder / "root/usr/bin/framewright", self.folder / "home"
        home.mkdir()
        home.chmod(0o777)
        self.folder.chmod(0o755)
        (home / "add.wat").write_text('(func (export "f") (result i32) (i32.add (i32.const 3) (i32.const 4)))')
        run(tool("wat2wasm"), "add.wat", cwd=home)

        def as_user(*arguments, **options):
            return run(program, *arguments, cwd=home, env={"PATH": "/usr/bin:/bin"}, **NOBODY, **options)

        self.assertRegex(as_user("record", "--", "sh", "-c", "while [ $((i += 1)) -lt 200000 ]; do :; done").stderr,
                         r"\d\d samples of 1 thread")
        self.assertIn("SIGSEGV in", as_user("catch", "--", "sh", "-c", "ulimit -c 0; kill -SEGV $$", status=139).stderr)
        self.assertEqual(as_user("run", "--tier", "jit", "--invoke", "f", "add.wasm").stdout, "7\n")

        [page] = self.folder.glob("root/usr/share/man/man1/framewright.1*")
        shown = run(tool("man"), "--warnings", "-l", page, env=os.environ | {"MANWIDTH": "110", "LC_ALL": "C"})
        self.assertEqual(shown.stderr, "")
        for command in re.findall(r"^  ([a-z]+)  ", as_user("--help").stdout, re.M):
            for line in as_user(command, "--help").stdout.splitlines():
                self.assertIn(line, shown.stdout)

    def test_fetch_content_builds_the_core_from_a_repository_of_the_archive(self):
        shutil.unpack_archive(self.pack("CPackSourceConfig.cmake", "framewright-*.tar.gz"), self.folder / "unpacked")
        [source] = (self.folder / "unpacked").iterdir()
        self.assertEqual([name for name in (".git", BUILD.name, ".ci/run", "README.md") if (source / name).exists()],
                         [".ci/run", "README.md"])
        for words in "init -b main", "add -A", "-c user.name=test -c user.email= commit -m all":
            run(tool("git"), *words.split(), cwd=source)
        client = self.folder / "client"
        client.mkdir()
        (client / "CMakeLists.txt").write_text(CLIENT.format(source))
        # This compiler sees the headers and libraries of musl, and no others.
        run("cmake", "-S", client, "-B", client / "build", f"-DCMAKE_C_COMPILER={tool('musl-gcc')}")
        run("cmake", "--build", client / "build", "-t", "client", timeout=300)
        self.assertIn("rehash stays", run(client / "build/client", cwd=client).stdout)


if __name__ == "__main__":
    unittest.main()
