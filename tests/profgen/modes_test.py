"""In each mode and with each flag, the profile is llvm-profgen's."""

import unittest

from comparing import MODES, ROUNDS, STEPS_OFF, ProfgenCase, totals
from subjects import KINDS

UNNESTED = "--gen-cs-nested-profile=0"
NO_PREINLINER = "--csspgo-preinliner=0"

# Each changes the profile that the flags before it in its list give.
FLAT_FLAGS = [
    ["--fill-zero-for-all-funcs", "--populate-profile-symbol-list=0"],
    ["--profile-summary-cold-count=20000", "--trim-cold-profile"],
    ["--profile-summary-cutoff-cold=200000", "--trim-cold-profile"],
    ["--sample-period=1000"],
    ["--leading-ip-only"],
    ["--skip-symbolization", "--use-offset=0"],
]
CONTEXT_FLAGS = [
    [UNNESTED],
    [NO_PREINLINER],
    [NO_PREINLINER, UNNESTED, "--csprof-merge-cold-context=0"],
    [NO_PREINLINER, UNNESTED, "--compress-recursion=1"],
    [NO_PREINLINER, UNNESTED, "--csprof-max-cold-context-depth=2"],
    [NO_PREINLINER, UNNESTED, "--profile-summary-hot-count=3000", "--trim-cold-profile"],
    [NO_PREINLINER, "--csprof-merge-cold-context=0", "--profile-summary-cutoff-hot=500000",
     "--trim-cold-profile"],
    ["--profile-summary-hot-count=30000", "--trim-cold-profile"],
    ["--csprof-merge-cold-context"],
    ["--generate-merged-base-profiles"],
    ["--csspgo-replay-preinline"],
    ["--use-context-cost-for-preinliner=0"],
    ["--sample-profile-inline-growth-limit=1", "--sample-profile-inline-limit-min=300"],
    ["--sample-profile-inline-limit-max=400"],
    ["--sample-profile-hot-inline-threshold=1",
     "--csspgo-preinliner-multiplier-for-previous-inlining=2"],
    ["--profile-summary-cold-count=200", "--sample-profile-cold-inline-threshold=60"],
    ["--ignore-stack-samples"],
]


class Modes(ProfgenCase):
    def each_mode(self):
        for source in ROUNDS:
            for kind, stacks in MODES:
                yield dict(source=source, kind=kind, stacks=stacks)

    def test_text(self):
        for mode in self.each_mode():
            for flags in [], STEPS_OFF, ["--skip-symbolization"]:
                with self.subTest(**mode, flags=flags):
                    self.assert_as_llvm(*self.recorded(**mode), *flags)

    def test_extended_binary(self):
        for mode in self.each_mode():
            for flags in [], STEPS_OFF:
                with self.subTest(**mode, flags=flags):
                    self.assert_binary_as_llvm(*self.recorded(**mode), *flags)

    def test_other_binary_forms(self):
        for flag in "--format=binary", "--use-md5", "--populate-profile-symbol-list":
            with self.subTest(flag):
                self.assert_binary_as_llvm(*self.recorded(stacks=False, source="subject.cc"), flag)
        self.assert_binary_as_llvm(*self.recorded("probes"), "--use-md5", UNNESTED)
        self.assert_binary_as_llvm(*self.recorded("probes"), "--generate-merged-base-profiles")

    def assert_each_matters(self, recording, flag_lists):
        usual = self.ours(*recording)
        for flags in flag_lists:
            with self.subTest(program=recording[0].name, flags=flags):
                self.assertNotEqual(self.assert_as_llvm(*recording, *flags), usual)

    def test_flags_of_flat_profiles(self):
        self.assert_each_matters(self.recorded("lines", False, "subject.cc"),
                                 FLAT_FLAGS + [["--update-total-samples"]])
        self.assert_each_matters(self.recorded("probes", False, "subject.cc"),
                                 FLAT_FLAGS[1:] + [["--use-dwarf-correlation"]])

    def test_flags_of_contexts(self):
        for kind in KINDS:
            self.assert_each_matters(self.recorded(kind), CONTEXT_FLAGS)
        self.assert_each_matters(self.recorded("lines"), [["--update-total-samples"]])
        self.assert_each_matters(self.recorded("probes"), [
            ["--use-dwarf-correlation"], ["--infer-missing-frames=0"], ["--max-search-depth=0"],
            ["--csprof-max-context-depth=0"], ["--csprof-max-context-depth=3"]])
        self.assert_as_llvm(*self.recorded("probes"), "--sort-profiled-scc-member=0")

    def test_limit_of_depth_for_lines(self):
        self.assert_as_llvm(*self.recorded(), "--skip-symbolization",
                            "--csprof-max-context-depth=2")

    def test_frames_lost_to_tail_calls_return_only_if_the_way_is_certain(self):
        flags = [NO_PREINLINER, UNNESTED, "--csprof-merge-cold-context=0"]
        contexts = " ".join(totals(self.assert_as_llvm(*self.recorded("probes"), *flags)))
        self.assertRegex(contexts, r"first_hop\S* @ \w*second_hop\S* @ \w*last_stop")
        self.assertNotRegex(contexts, r"by_one_way\S* @ \w*deeply_inlined")

    def test_unsymbolized_input(self):
        for kind, stacks in MODES[:3]:
            for flags in [], ["--use-offset=0"], ["--use-first-loadable-segment-as-base"]:
                with self.subTest(kind=kind, stacks=stacks, flags=flags):
                    program, capture = self.recorded(kind, stacks)
                    raw = self.assert_as_llvm(program, capture, "--skip-symbolization", *flags)
                    self.assert_as_llvm(program, None, "--up", self.save("raw", raw), *flags)

    def test_density(self):
        for kind, stacks in MODES:
            with self.subTest(kind=kind, stacks=stacks):
                flags = ["--show-density", "--profile-density-cutoff-hot=900000"]
                self.assertIn("Functions with density >= ",
                              self.assert_as_llvm(*self.recorded(kind, stacks), *flags))


if __name__ == "__main__":
    unittest.main()
