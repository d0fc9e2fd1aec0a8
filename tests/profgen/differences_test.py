"""Each test shows what llvm-profgen does, and why we do not. docs/profgen.md lists them."""

import random
import re
import shutil
import unittest

from comparing import MODES, STEPS_OFF, ProfgenCase, moved, split_capture, totals
from cross import AARCH64
from harness import caps, run
from subjects import compile_subject, record

ENOUGH = caps(megabytes=2048, seconds=3)  # for llvm-profgen, on these captures


def sum_of_totals(profile):
    return sum(total for total, _ in totals(profile).values())


def ways_to_goal(profile, start):
    ways = re.findall(rf"main:\d+ @ {start}:\d+ @ (.*):\d+ @ goal\]", profile)
    return {re.sub(r":\d+ @", "", way) for way in ways}


class Differences(ProfgenCase):
    def astray(self, *arguments):
        """What llvm-profgen makes of input on which its behaviour is undefined. From run to run it
        may crash, go round for ever or print a profile, so no test expects one of these."""
        return self.llvm(*arguments, status=None, preexec_fn=ENOUGH).stdout

    def test_a_pipe_is_read_whole(self):
        program, capture = self.recorded(stacks=False)
        events, samples = split_capture(capture)
        text = events + "".join(samples)
        expected = self.llvm(program, capture).stdout
        self.assertEqual(self.llvm(program, "/dev/stdin", input=text).stdout, "")
        for name in "-", "/dev/stdin":
            self.assert_same_text(self.ours(program, name, input=text), expected)

    def test_a_renamed_binary_is_an_error(self):
        program, capture = self.recorded()
        renamed = shutil.copy(program, self.folder / "renamed")
        self.assertEqual(self.llvm(renamed, capture).stdout, "")
        message = self.attempt(renamed, capture, status=1).stderr
        self.assertIn("no mmap event names the binary", message)
        self.assertRegex(message, rf"names these binaries:\n(  .*\n)*  {program}\n")
        self.assertIn("/libc.so.6\n", message)

    def test_processes_at_different_addresses_all_count(self):
        for kind, stacks in MODES:
            with self.subTest(kind=kind, stacks=stacks):
                program, capture = self.recorded(kind, stacks)
                events, samples = split_capture(capture)
                both = events + moved(events, 0x1234567000, 77)
                both += "".join(each + moved(each, 0x1234567000, 77) for each in samples)
                twice = self.llvm(program, self.save("twice", events + "".join(samples) * 2)).stdout
                self.assertLess(sum_of_totals(self.llvm(program, self.save("both", both)).stdout),
                                0.6 * sum_of_totals(twice))
                self.assert_same_text(self.ours(program, self.folder / "both"), twice)

    def test_unsymbolized_contexts_of_probes_are_read(self):
        program, capture = self.recorded("probes")
        raw = self.save("raw", self.llvm(program, capture, "--skip-symbolization").stdout)
        expected = self.llvm(program, capture).stdout
        self.assertNotEqual(self.astray(program, None, "--up", raw), expected)
        self.assert_same_text(self.ours(program, None, "--up", raw), expected)

    def test_the_preinliner_keeps_recursion_that_is_not_folded(self):
        recording = self.recorded("probes")
        flags = ["--compress-recursion=0", "--gen-cs-nested-profile=0", "--infer-missing-frames=0"]
        whole = sum_of_totals(self.llvm(*recording, *STEPS_OFF, preexec_fn=ENOUGH).stdout)
        self.assertNotEqual(sum_of_totals(self.astray(*recording, *flags)), whole)
        self.assertEqual(sum_of_totals(self.ours(*recording, *flags)), whole)

    def test_a_context_is_marked_as_inlined_if_it_mostly_was(self):
        """With no callers, a function's inlined and called copies share one context. llvm-profgen
        asks whichever sample its hash table lists first."""
        program, capture = self.recorded()
        events, samples = split_capture(capture)
        flags = [*STEPS_OFF, "--csprof-max-context-depth=0"]
        mark = " !Attributes: 1\n"
        ours, theirs = set(), set()
        for seed in range(300):
            if seed >= 24 and len(theirs) == 2:
                break
            part = self.save("part", events + "".join(random.Random(seed).sample(samples, 900)))
            profiles = self.ours(program, part, *flags), self.llvm(program, part, *flags).stdout
            self.assert_same_text(*(each.replace(mark, "") for each in profiles))
            for answers, profile in zip((ours, theirs), profiles):
                answers.add(mark in re.search(r"(?m)^\[level2\].*\n( .*\n)*", profile)[0])
        self.assertEqual((ours, theirs), ({True}, {True, False}))

    def test_the_limit_on_tail_calls_holds_for_each_search(self):
        """llvm-profgen keeps what a search has found or missed. Whichever of these two comes first
        spoils the other."""
        def found(profile):
            return [bool(re.search(rf"main:\d+ @ {before}second:\d+ @ third:\d+ @ goal", profile))
                    for before in ("", r"first:\d+ @ ")]

        program = compile_subject("hops.c", "probes", self.folder / "hops")
        capture = record([program], self.folder / "hops.txt", stacks=1, period=300)
        flags = [*STEPS_OFF[:3], "--max-search-depth=2"]
        self.assertEqual(found(self.ours(program, capture, *flags)), [True, False])
        self.assertIn(found(self.llvm(program, capture, *flags).stdout),
                      ([True, True], [False, False]))

    def test_of_two_ways_the_limit_may_leave_one(self):
        program = compile_subject("hops.c", "probes", self.folder / "hops")
        capture = record([program, "fork"], self.folder / "fork.txt", stacks=1, period=300)
        for limit, expected in (2, set()), (3, {"second third"}), (4, set()):
            profile = self.ours(program, capture, *STEPS_OFF[:3], f"--max-search-depth={limit}")
            self.assertEqual(ways_to_goal(profile, "fork_of_ways"), expected, limit)

    def rings(self):
        program = compile_subject("rings.c", "probes", self.folder / "rings")
        return program, record([program], self.folder / "rings.txt", stacks=1, period=300)

    def test_a_ring_of_tail_calls_hides_no_second_way(self):
        """llvm-profgen keeps what it found for a function while the other one was barred."""
        recording = self.rings()
        guessed = r"main:\d+ @ (left|right):\d+ @ goal\]"
        self.assertRegex(self.llvm(*recording, *STEPS_OFF[:3]).stdout, guessed)
        self.assertNotRegex(self.ours(*recording, *STEPS_OFF[:3]), guessed)

    def test_the_limit_finds_the_short_way_into_a_ring(self):
        recording = self.rings()
        for limit, expected in (2, set()), (3, {"spoke hub"}), (4, set()), (99, set()):
            profile = self.ours(*recording, *STEPS_OFF[:3], f"--max-search-depth={limit}")
            for start in "start", "other_start":
                self.assertEqual(ways_to_goal(profile, start), expected, (start, limit))

    def twins(self, *flags):
        program = compile_subject("twins.c", "lines", self.folder / "twins", "-ffunction-sections",
                                  *flags)
        return program, record([program, "and", "sort"], self.folder / "twins.txt", period=500)

    def test_a_function_that_the_linker_dropped_makes_no_calls(self):
        recording = self.twins("-fuse-ld=lld", "-Wl,--gc-sections")
        theirs = self.llvm(*recording).stdout
        self.assertRegex(theirs, r"unused:0:0\n.* compare:")
        self.assert_same_text(self.ours(*recording), re.sub(r"unused:0:0\n.*\n", "", theirs))

    def test_a_function_that_gold_folded_has_its_own_lines(self):
        def first_line(profile):
            return int(re.search(r"(?m)^other:[1-9].*\n (\d+)", profile)[1])

        recording = self.twins("-fuse-ld=gold", "-Wl,--icf=all")
        self.assertGreater(first_line(self.llvm(*recording).stdout), 60000)
        self.assertLess(first_line(self.ours(*recording)), 5)

    def test_a_return_to_no_call_leaves_other_contexts_alone(self):
        """A retpoline makes an indirect call by a return. llvm-profgen then drops a frame from
        contexts nearby, so that functions seem to have callers that never call them."""
        def has_false_caller(profile):
            return bool(
                re.search(r"main:[\d.]+ @ (dispatch|first_hop|by_two_ways|factor|term)", profile))

        program = compile_subject("subject.c", "lines", self.folder / "retpoline", "-mretpoline")
        capture = record([program, 300], self.folder / "retpoline.txt", stacks=1, period=500)
        self.assertTrue(has_false_caller(self.llvm(program, capture, *STEPS_OFF).stdout))
        self.assertFalse(has_false_caller(self.ours(program, capture, *STEPS_OFF)))

    def test_leading_addresses_of_call_stacks_give_the_same_as_without_them(self):
        program, flat = self.recorded(stacks=False)
        with_stacks, flag = self.recorded()[1], "--leading-ip-only"
        expected = self.llvm(program, flat, flag).stdout
        self.assertNotEqual(self.astray(program, with_stacks, flag), expected)
        self.assert_same_text(self.ours(program, with_stacks, flag), expected)

    def test_a_stripped_binary_takes_its_symbols_from_the_debug_file(self):
        program, capture = self.recorded()
        (self.folder / "stripped").mkdir()
        stripped = self.folder / "stripped" / program.name
        run("objcopy", "--strip-all", program, stripped)
        self.assertEqual(self.llvm(stripped, capture, "--debug-binary", program).stdout, "")
        self.assert_same_text(self.ours(stripped, capture, "--debug-binary", program),
                              self.llvm(program, capture).stdout)

    def test_instructions_of_later_aarch64_count(self):
        program = compile_subject("subject.c", "lines", self.folder / "atomics", "-fuse-ld=lld",
                                  f"--target={AARCH64.triple}", "-march=armv8.1-a")
        emulator = [*AARCH64.emulator(), "-cpu", "max"]
        capture = record([program, 300], self.folder / "atomics.txt", emulator, period=300)
        theirs = self.llvm(program, capture)
        self.assertRegex(theirs.stderr, r"Found \d+ invalid instructions")
        self.assertGreater(totals(self.ours(program, capture))["count_visit"],
                           totals(theirs.stdout)["count_visit"])

    def test_frames_that_perf_prints_as_offsets_keep_their_contexts(self):
        program, capture = self.recorded()
        events, samples = split_capture(capture)
        maps = re.findall(r"\[(\w+)\((\w+)\) @ (\w+) .* r-xp (.*)", events)

        def as_offset(match, has_file):
            address = int(match[1], 16)
            for start, size, offset, path in maps:
                if 0 <= address - int(start, 16) < int(size, 16):
                    column = f" ({path})" if has_file else ""
                    return f"\t{address - int(start, 16) + int(offset, 16):16x}{column}"
            raise AssertionError(match[0])

        def printed(has_file):
            return self.save("offsets", events + re.sub(
                r"\t +(\w+)", lambda match: as_offset(match, has_file), "".join(samples)))

        expected = self.llvm(program, capture).stdout
        self.assertNotEqual(self.llvm(program, printed(False)).stdout, expected)
        self.assertIn("give perf script the field dso",
                      self.attempt(program, printed(False)).stderr)
        self.assert_same_text(self.ours(program, printed(True)), expected)


if __name__ == "__main__":
    unittest.main()
