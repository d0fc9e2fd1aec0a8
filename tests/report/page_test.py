"""The flame graph, in Chromium, with a real mouse and keyboard."""

import json
import unittest

from browser import Browser
from fixture import HOSTILE, FixtureCase

BOXES = "[...document.querySelectorAll('.box')]"


def box(name):
    return f"{BOXES}.find(box => box.textContent === {json.dumps(name)})"


def control(name):
    return f"document.getElementById('{name}')"


class Page(FixtureCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.browser.open(self.write(f"{self._testMethodName}.html", "--with-arguments"))

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])

    def widths(self):
        """Of each box below the root, in percent of the graph."""
        percent = f"Math.round(100 * box.offsetWidth / {control('graph')}.clientWidth)"
        pairs = f"{BOXES}.map(box => [box.textContent, {percent}])"
        return dict(self.browser.value(pairs)[1:])

    def test_boxes_are_as_wide_as_their_time(self):
        chain = dict.fromkeys(["hidden", "middle", "innermost"], 60)
        others = {"main": 90, HOSTILE: 30, "[incomplete stack]": 10, "compiled": 10}
        self.assertEqual(self.widths(), chain | others)

    def test_it_loads_nothing_and_names_stay_text(self):
        self.assertEqual(len(self.browser.seen("Network.requestWillBeSent")), 1)
        self.assertEqual(self.browser.value("document.images.length"), 0)
        self.assertIn(HOSTILE, self.browser.value("document.title"))

    def test_a_click_zooms_and_escape_goes_back(self):
        self.browser.point_at(box(HOSTILE), click=True)
        self.assertEqual(self.widths(), {"main": 100, HOSTILE: 100})
        self.browser.press("Escape", 27)
        self.assertEqual(self.widths()["main"], 90)

    def test_pointing_shows_the_file_and_line(self):
        self.browser.point_at(box("middle"))
        details = self.browser.value(f"{control('details')}.textContent")
        self.assertRegex(details, r"middle\n60.0 ms, 60.0% of all.*inlined\n\S*small.c:17")

    def test_a_search_marks_boxes_and_counts_each_sample_once(self):
        self.browser.point_at(control("search"), click=True)
        self.browser.call("Input.insertText", text="IDD")
        marked = f"{BOXES}.filter(box => box.matches('.match')).map(box => box.textContent)"
        self.assertEqual(self.browser.value(marked), ["hidden", "middle"])
        self.assertEqual(self.browser.value(f"{control('matched')}.textContent"), "60.0% matched")

    def test_the_inverted_view_starts_at_the_leaves(self):
        self.browser.point_at(control("inverted"), click=True)
        self.assertEqual(
            list(self.widths().items())[:3], [("innermost", 60), (HOSTILE, 30), ("compiled", 10)])

    def test_inline_frames_can_be_hidden(self):
        self.browser.point_at(control("inlined"), click=True)
        self.assertEqual(self.widths().keys() & {"hidden", "middle", "innermost"}, {"hidden"})

    def test_one_thread_can_be_chosen(self):
        self.browser.value(f"{control('thread')}.focus()")
        self.browser.press("End", 35)
        self.assertEqual(self.widths(), {"[incomplete stack]": 100, "compiled": 100})


if __name__ == "__main__":
    unittest.main()
