"""What has been released stays. With FW_RECORD set, a run that passes adds what is new to the record."""

import copy
import os
import unittest
import xml.etree.ElementTree as xml

from harness import Case, run, tool
from interface import LIBRARIES, RELEASED, binary_interface, facts, may_grow, structs


def without_growth(interface, released):
    """A new member must lie past the old end, since an old program's padding holds anything."""
    sizes = {each.get("name"): each.get("size-in-bits") for each in structs(released)}
    interface = copy.deepcopy(interface)
    for struct in structs(interface):
        size = sizes.get(struct.get("name"))
        if size and may_grow(struct.get("name")) and int(struct.get("size-in-bits")) > int(size):
            struct.set("size-in-bits", size)
            for member in struct.findall("data-member"):
                if int(member.get("layout-offset-in-bits")) >= int(size):
                    struct.remove(member)
    return interface


class Released(Case):
    def breaks(self, library, interface):
        recorded, current = RELEASED / f"{library}.abi", self.folder / "current.abi"
        current.write_bytes(xml.tostring(without_growth(interface, xml.parse(recorded).getroot())))
        result = run(tool("abidiff"), "--no-added-syms", recorded, current, status=None)
        self.assertEqual(result.returncode & 3, 0, result.stderr)
        return result.stdout if result.returncode else ""

    def test_programs_keep_running(self):
        for library in LIBRARIES:
            interface = binary_interface(library)
            self.assertEqual(self.breaks(library, interface), "")
            if os.environ.get("FW_RECORD"):
                (RELEASED / f"{library}.abi").write_bytes(xml.tostring(interface) + b"\n")

    def test_names_numbers_flags_and_the_registry_stay(self):
        current = facts(self.folder)
        self.assertEqual(set((RELEASED / "facts.txt").read_text().splitlines()) - current, set())
        if os.environ.get("FW_RECORD"):
            (RELEASED / "facts.txt").write_text("".join(f"{line}\n" for line in sorted(current)))

    def test_a_break_is_noticed_and_growth_is_none(self):
        def add_member(struct, offset, size):
            member = copy.deepcopy(struct[0])
            member.set("layout-offset-in-bits", str(offset))
            member[0].set("name", "added")
            struct.append(member)
            struct.set("size-in-bits", str(size))

        def drop_parameter(function):
            function.remove(function[0])

        options, frame = "class-decl[@name='fw_jit_options']", "class-decl[@name='fw_jit_frame']"
        original = binary_interface("libframewright")
        for path, change, is_break in [
            (options, lambda each: add_member(each, 192, 256), False),
            (options, lambda each: add_member(each, 160, 256), True),
            (options, lambda each: (add_member(each, 192, 256), each[1].set("layout-offset-in-bits", "32")), True),
            (frame, lambda each: add_member(each, 384, 448), True),
            ("function-decl[@name='fw_jit_write']", drop_parameter, True),
            ("enumerator[@name='FW_ERROR_BUSY']", lambda each: each.set("value", "77"), True),
        ]:
            interface = copy.deepcopy(original)
            for each in interface.findall(f".//{path}"):
                change(each)
            self.assertEqual(bool(self.breaks("libframewright", interface)), is_break, path)


if __name__ == "__main__":
    unittest.main()
