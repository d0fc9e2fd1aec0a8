"""profile.h does no harm to its own host."""

import unittest
from pathlib import Path

from harness import WITH_CORE, run
from profiles import WITH_SPIN, ProfileCase


class Host(ProfileCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("host", *WITH_SPIN, Path(__file__).with_name("host.c"), *WITH_CORE)

    def test_it_lives_and_is_sampled(self):
        raw = self.folder / "host.fwp"
        for name in ("tiny_alternate_stack", "filter_before", "filter_afterwards", "narrow_thread", "full_queue",
                     "lowest_descriptor"):
            with self.subTest(name):
                raw.write_bytes(run(self.program, name, text=False, errors=None).stdout)
                self.assertGreater(self.report(raw).time_in(";work"), 10)

    def test_no_descriptor_is_taken_with_timers_either(self):
        run(self.program, "lowest_descriptor", text=False, errors=None, env={"TIMER": "1"})

    def test_a_filter_that_forbids_timers_is_a_clear_refusal(self):
        self.assertEqual(run(self.program, "no_timers", status=1).stderr,
                         "a seccomp filter forbids timer_create, which the sampler needs\n")


if __name__ == "__main__":
    unittest.main()
