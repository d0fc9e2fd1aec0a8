"""What readelf says of a file."""

import re
from typing import NamedTuple

from harness import run, tool


class Section(NamedTuple):
    address: int
    offset: int
    size: int


def section_of(path: object, name: str) -> Section:
    headers = run(tool("readelf"), "-SW", path).stdout
    return Section(*(int(each, 16) for each in re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", headers).groups()))


def build_id_of(path: object) -> str:
    return re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", path).stdout)[1]
