"""Records programs and reads the result, for the tests of the profiler."""

import re
from collections import Counter
from pathlib import Path

from harness import WITH_SUPPORT, Case, framewright

WITH_SPIN = ["-O2", "-g", WITH_SUPPORT, "-pthread"]


class Profile:
    """Folded stacks and the summary. At the default rate, a count is about a millisecond."""

    def __init__(self, path, result):
        lines = [line.rsplit(" ", 1) for line in Path(path).read_text().splitlines()]
        self.marked = {stack: int(count) for stack, count in lines}
        self.stacks = Counter()
        for stack, count in self.marked.items():
            self.stacks[re.sub(r"_\[[j0]\](?=;|$)", "", stack)] += count
        self.stdout, self.summary = result.stdout, result.stderr

    def time_in(self, pattern=""):
        return sum(count for stack, count in self.stacks.items() if re.search(pattern, stack))

    def figure(self, pattern):
        return float(re.search(pattern, self.summary)[1])

    @property
    def complete(self):
        return self.figure(r"([\d.]+)% of the stacks are complete")


class ProfileCase(Case):
    options = []

    def record(self, *command, options=(), **settings):
        output = self.folder / "out.folded"
        output.unlink(missing_ok=True)
        arguments = [*self.options, *options, "-o", output, "--", *command]
        return Profile(output, framewright("record", *arguments, **settings))

    def report(self, raw, *options, **settings):
        output = self.folder / "out.folded"
        return Profile(output, framewright("report", raw, "-o", output, *options, **settings))

    def expect_time(self, profile, pattern, milliseconds):
        """The bounds are wide, because a busy machine delays signals."""
        found = profile.time_in(pattern)
        self.assertTrue(
            0.5 * milliseconds <= found <= 1.5 * milliseconds,
            f"{found} ms in {pattern}, not {milliseconds}:\n{profile.summary}{profile.stacks}",
        )
