"""Generated programs that mix threads, children, signals, stacks and descriptors log the same,
whoever observes them.

TRANSPARENCY_SEED is the first program's seed, and TRANSPARENCY_COUNT the number of programs. The
source of one that differs is kept in the build's folder."""

import os
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generator import program
from harness import BUILD, Case
from ways import ALONE, OBSERVERS, WAYS, Outcome, differences, run_in_way

ACTIONS = Path(__file__).with_name("actions")
KEPT = BUILD / "transparency-failures"
FIRST_SEED = int(os.environ.get("TRANSPARENCY_SEED", "1"))
COUNT = int(os.environ.get("TRANSPARENCY_COUNT", "24"))
SECONDS = 30

# Lazy binding would take more of a small stack than the handlers have.
LINKING = ["-pthread", "-Wl,-z,now"]


class Generated(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.actions = cls.build("actions.o", "-O1", "-g", "-Wall", "-Werror", "-U_FORTIFY_SOURCE", "-r",
                                *sorted(ACTIONS.glob("*.c")))

    def outcomes_of(self, seed: int) -> dict[str, Outcome]:
        source = self.folder / f"program-{seed}.c"
        source.write_text(program(seed))
        built = self.build(source.stem, "-g", f"-I{ACTIONS}", source, self.actions, *LINKING)
        folder = self.folder / f"run-{seed}"
        outcomes = {way: run_in_way(way, [built], folder, SECONDS) for way in WAYS}
        outcomes["no observer, a second time"] = run_in_way(ALONE, [built], folder, SECONDS)
        built.unlink()
        return outcomes

    def keep(self, seed: int) -> str:
        KEPT.mkdir(exist_ok=True)
        kept = shutil.copy(self.folder / f"program-{seed}.c", KEPT)
        return (f"TRANSPARENCY_SEED={seed} TRANSPARENCY_COUNT=1 repeats this. To build the program:\n"
                f"gcc -O1 -g -D_GNU_SOURCE -I{ACTIONS} {kept} {ACTIONS}/*.c {' '.join(LINKING)}")

    def test_the_log_and_the_status_are_the_same_in_every_way(self):
        seeds = range(FIRST_SEED, FIRST_SEED + COUNT)
        samples = {way: 0 for way, words in OBSERVERS.items() if words[0] == "record"}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for seed, outcomes in zip(seeds, pool.map(self.outcomes_of, seeds)):
                samples = {way: count + outcomes[way].samples for way, count in samples.items()}
                with self.subTest(seed=seed):
                    self.assertIsNotNone(outcomes[ALONE].status, "it hangs by itself")
                    self.assertIn("\n> ", outcomes[ALONE].output)
                    if found := differences(outcomes):
                        self.fail(f"{self.keep(seed)}\n{found}")
        # An observer that stayed out of every program would pass all of the above.
        for way, count in samples.items():
            self.assertGreaterEqual(count, COUNT, f"samples under {way}")


if __name__ == "__main__":
    unittest.main()
