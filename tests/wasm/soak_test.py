"""A process that compiles, deoptimizes and throws, sampled at the highest rate for SOAK_SECONDS."""

import os
import unittest

from harness import BUILD
from profiles import ProfileCase

SECONDS = int(os.environ.get("SOAK_SECONDS", "3"))


class Soak(ProfileCase):
    def test_it_goes_on_in_flat_memory_with_whole_stacks(self):
        profile = self.record(BUILD / "tests/wasm/wasm_soak", BUILD / "tests/wasm/embedded.wasm", SECONDS,
                              options=["-F", "10000"], timeout=2 * SECONDS + 100)
        print(profile.stdout, profile.summary)
        rounds, kilobytes = zip(*(map(int, line.split()) for line in profile.stdout.splitlines()))
        self.assertLess(rounds[10], rounds[-1])
        # The profiler's ring of 8 MB becomes resident as it fills.
        self.assertLess(max(kilobytes[10:]), max(kilobytes[:10]) + 9000)
        self.assertGreater(profile.complete, 99)
        for part in r"\[deoptimized\]", "__cxa_throw", "^wasm compiler;.*compiler_pipeline":
            self.assertGreater(profile.time_in(part), 0, part)


if __name__ == "__main__":
    unittest.main()
