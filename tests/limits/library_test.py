"""The limits of docs/jit.md, deopt.md, crashes.md and loader.md, at their edges and under caps."""

import unittest
from pathlib import Path

from harness import SOURCE, WITH_CORE, caps, run
from reports import WITH_SCENARIOS, ReportCase, names

# Of the megabytes, most are addresses that are never touched.
CAPS = {
    "jits": (15_000, 5),
    "code_in_the_range": (1500, 5),
    "code_elsewhere": (1000, 5),
    "a_function": (2000, 20),
    "names": (100, 5),
    "interpreters": (1000, 20),
    "a_state": (1000, 10),
    "a_unit": (2500, 20),
    "a_save_area": (3500, 40),
    "objects": (2500, 20),
}


class Library(ReportCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("library", *WITH_SCENARIOS, f"-I{SOURCE}/tests/deopt",
                                Path(__file__).with_name("library.c"), *WITH_CORE)
        for name, size, alignment in ("small", 8, 8), ("full", (1 << 30) - (4 << 20), 2 << 20), ("over", 1 << 30, 8):
            source = cls.folder / f"{name}.c"
            source.write_text(f"_Alignas({alignment}) char data[{size}]; const char one[] = {{1}};"
                              "int count(int i) { return data[sizeof data - 1] += one[i]; }")
            cls.build(f"{name}.o", "-O1", "-fPIC", "-c", source)

    def test_each_limit_is_reached_and_the_next_step_refused(self):
        for name, cap in CAPS.items():
            with self.subTest(name):
                run(self.program, name, preexec_fn=caps(*cap), cwd=self.folder)

    def test_a_report_holds_all_that_it_has_room_for(self):
        report = self.crash(self.program, "a_report", status=-11, preexec_fn=caps(1000, 20))
        self.assertEqual((report["whole"], report["notes"]), (True, []))
        self.assertEqual(report["annotations"], {f"{i:059}": "v" * 4031 for i in range(256)})
        self.assertEqual([len(report[key]) for key in ("events", "agents", "sections", "threads")],
                         [512, 16, 16, 2001])
        self.assertTrue(all(" wait_for_ever " in names(each) for each in report["threads"][1:]))
        crashed = report["threads"][0]
        numbers = [each["number"] for each in crashed["frames"] if not each["inlined"]]
        self.assertEqual(numbers, [*range(1024), *range(numbers[-1] - 255, numbers[-1] + 1)])
        self.assertGreater(numbers[-1], 2000)


if __name__ == "__main__":
    unittest.main()
