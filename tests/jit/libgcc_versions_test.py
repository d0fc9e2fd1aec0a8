"""Exceptions pass through published code under each libgcc from 12 to 16."""

import os
import unittest
from pathlib import Path

from harness import BUILD, WITH_CORE, WITH_SUPPORT, Case, run

HERE = Path(__file__).parent
VERSIONS = "12.4", "13.2", "13.3", "13.4", "14.1", "14.2", "14.3", "15", "16"


class Versions(Case):
    def expect_done_under_each(self, source, *argument_lists):
        if not (BUILD / "libgccs").exists() or not any((BUILD / "libgccs").iterdir()):
            self.assertNotIn("CI", os.environ, "scripts/install-libgccs has not run")
            self.skipTest("scripts/install-libgccs has not run")
        program = self.build(source.stem, "-O2", WITH_SUPPORT, source, *WITH_CORE, compiler="g++")
        for version in VERSIONS:
            library = BUILD / "libgccs" / version / "lib/libgcc_s.so.1"
            for arguments in argument_lists:
                with self.subTest(version=version, arguments=arguments):
                    # ld.so complains on standard error if it cannot load the library.
                    result = run(program, *arguments, env=os.environ | {"LD_PRELOAD": str(library)})
                    self.assertEqual((result.stdout, result.stderr), ("done\n", ""))

    def test_throws_land_in_code_that_reuses_the_ranges_of_retired_code(self):
        self.expect_done_under_each(HERE / "reused_ranges.cc", [])

    def test_throws_land_wherever_code_lies(self):
        places = "allocated", "reserved", "elsewhere"
        self.expect_done_under_each(HERE / "throws.cc", *([place, "exit"] for place in places))


if __name__ == "__main__":
    unittest.main()
