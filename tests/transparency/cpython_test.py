"""CPython's regression tests of signals, threads and processes have the same results, whoever
observes them.

A few of them depend on timing. So a test whose results differ is run again by itself, and counts
as changed only if it differs each time. A fault that strikes one run in many is for
generated_test.py to find."""

import unittest
import xml.etree.ElementTree as ElementTree
from concurrent.futures import ThreadPoolExecutor

from harness import Case
from ways import ALONE, OBSERVERS, WAYS, run_in_way

PYTHON = "/usr/bin/python3"  # Debian's, which libpython3.11-testsuite is for
LEAST_PASSING = {"test_signal": 40, "test_subprocess": 250, "test_faulthandler": 30, "test_threading": 150,
                 "test_os": 200}
SECONDS = 200
RETRIES = 3
MAX_RETRIED = 5  # more differences than this are no accident

STATUS = "the exit status"
Results = dict[str, str]


class CPython(Case):
    def results_of(self, module: str, way: str, *options: str) -> Results:
        """By test, `passed` or the kind of its trouble. A run that is not killed also has a STATUS."""
        report = self.folder / f"{module}-{way}.xml"
        report.unlink(missing_ok=True)
        folder = self.folder / f"{module}-{way}"
        command = ["sh", "-c", 'exec "$@" 2>&1', "sh", PYTHON, "-B", "-m", "test", "--tempdir", str(folder),
                   "--junit-xml", str(report), *options, module]
        outcome = run_in_way(way, command, folder, SECONDS)
        if not report.exists():
            return {STATUS: f"{outcome.status}, without results, after: {outcome.output[-1000:]}"}
        results = {STATUS: str(outcome.status)}
        for case in ElementTree.parse(report).iter("testcase"):
            troubles = [each.tag for each in case if each.tag in ("skipped", "failure", "error")]
            results[case.attrib.get("name", "a fixture")] = troubles[0] if troubles else "passed"
        return results

    def keeps_differing(self, module: str, way: str, test: str) -> bool:
        return all(self.results_of(module, way, "--match", test) != self.results_of(module, ALONE, "--match", test)
                   for _ in range(RETRIES))

    def changes(self, module: str, way: str, alone: Results, observed: Results) -> list[str]:
        names = sorted(name for name in alone.keys() | observed.keys() if alone.get(name) != observed.get(name))
        tests = [name for name in names if name != STATUS]
        if observed.keys() == {STATUS}:
            names = [STATUS]
        elif 0 < len(tests) <= MAX_RETRIED:
            names = [test for test in tests if self.keeps_differing(module, way, test)]
        return [f"{name}: {alone.get(name)} alone, {observed.get(name)} under {way}" for name in names]

    def test_each_result_is_the_same_in_every_way(self):
        runs = [(module, way) for module in LEAST_PASSING for way in WAYS]
        with ThreadPoolExecutor(2 * len(WAYS)) as pool:  # they mostly sleep
            results = dict(zip(runs, pool.map(lambda run: self.results_of(*run), runs)))
        for module, least in LEAST_PASSING.items():
            alone = results[module, ALONE]
            self.assertGreater(list(alone.values()).count("passed"), least,
                               f"{module}: {alone[STATUS]}; `make test-all` installs it")
            for way in OBSERVERS:
                with self.subTest(module, way=way):
                    if found := self.changes(module, way, alone, results[module, way]):
                        self.fail("\n".join(found))


if __name__ == "__main__":
    unittest.main()
