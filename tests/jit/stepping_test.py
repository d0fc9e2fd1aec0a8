"""Built frames are right at every instruction."""

import os
import unittest
from pathlib import Path

from harness import WITH_SUPPORT
from stepping import SteppingCase


class Stepping(SteppingCase):
    def test_random_frames_match_a_shadow_stack_wherever_they_lie(self):
        program = self.build_stepped("-O2", WITH_SUPPORT, Path(__file__).parent / "stepped.c")
        for placement in "allocated", "reserved", "elsewhere":
            with self.subTest(placement=placement):
                steps = self.expect_right(program, env=os.environ | {"PLACEMENT": placement})
                self.assertGreater(steps, 50_000)
        self.assertEqual(self.excused, 0)


if __name__ == "__main__":
    unittest.main()
