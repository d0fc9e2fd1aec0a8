"""A raw profile with known contents, written from docs/formats.md and not by our encoder."""

import re
import struct

from binaries import build_id_of
from harness import SOURCE, run, tool
from profiles import ProfileCase

START, PROCESS, THREAD, MODULE, SAMPLE, CODE, FOREIGN_CODE, NOTE, TOTALS, GENERATED = range(1, 11)
OUTERMOST, NO_TABLE = 1, 2
EXACT, NEW_MODULE, IN_GENERATED = 1, 4, 8
PERIOD = 1_000_000
HEADER = b"FWPROFILE\r\n\x1a" + struct.pack("<I", 1)

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"> é\\"
STACKS = {
    "first;main;hidden;middle;innermost": 60,
    f"first;main;{HOSTILE}": 30,
    'second "one";[incomplete stack];compiled': 10,
}


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def record(kind, numbers, *strings, extra=b""):
    body = b"".join(map(number, [*numbers, *map(len, strings)])) + b"".join(strings) + extra
    return number(kind) + number(len(body)) + body


LAST_TOTALS = record(TOTALS, [250 * PERIOD, 100 * PERIOD, 25 * PERIOD, 3, 1])


def frame(module, address, flags=0):
    return number(module << 6 | NEW_MODULE | flags) + number(address)


def described(serial, start, name):
    description = struct.pack("<6I", 0, 0, 0, 24, 0, 0) + name + b"\0"
    return record(GENERATED, [1, serial, start, 0, len(description), 0], description, b"")


def sample_in(serial):
    frames = b"".join(map(number, [IN_GENERATED | EXACT, 0, serial]))
    return record(SAMPLE, [2, 0, PERIOD, OUTERMOST, 0], frames)


def published_records(program):
    """Records to add to raw_profile's: samples in a described function and in one with DWARF."""
    strings = b"outer\0a.js\0inner\0"
    outer, file, inner = 72, 78, 83
    description = struct.pack("<18I", 0, 1, 1, outer, file, 10, inner, file, 20, 0, file, 11, 2,
                              4, 1, file, 21, 3) + strings
    plain = struct.pack("<6I", 0, 0, 0, 24, 0, 0) + b"loaded\0"
    image = program.read_bytes()
    listing = run(tool("objdump"), "-d", program).stdout
    in_hidden = int(re.search(r"(\w+):.*call.*<printf@plt>", listing)[1], 16)
    frames = b"".join(map(number, [IN_GENERATED | EXACT, 0, 8, IN_GENERATED, 9, 7,
                                   IN_GENERATED, 1, 6]))
    return b"".join([
        record(GENERATED, [1, 6, 0x8000, 0, 99999, 0], description, b"unfinished"),
        record(SAMPLE, [2, 0, 5 * PERIOD, OUTERMOST, 0], frames),
        record(GENERATED, [1, 7, 0x9000, 0, len(description), 50], description[50:], b""),
        record(GENERATED, [1, 7, 0x9000, 0, len(description), 0], description[:50], b""),
        record(GENERATED, [1, 8, in_hidden, 9, len(plain), 0], plain, b""),
        record(GENERATED, [1, 9, 0, 0, len(image), 0], image, b""),
    ])


def raw_profile(program):
    listing = run(tool("objdump"), "-d", program).stdout
    in_hidden = int(re.search(r"(\w+):.*call.*<printf@plt>", listing)[1], 16)
    in_main = int(re.search(r"call.*<hidden>\n *(\w+):", listing)[1], 16)
    build_id = build_id_of(program)
    samples = [(2, OUTERMOST, frame(4, in_hidden, EXACT) + frame(4, in_main))] * 60
    samples += [(2, OUTERMOST, frame(0, 0x5000, EXACT) + frame(4, in_main))] * 30
    samples += [(3, NO_TABLE, frame(0, 0x5000, EXACT))] * 10
    records = [
        record(START, [0, 10**18, PERIOD], b"small\0" + HOSTILE.encode()),
        record(PROCESS, [1, 0, 500], b"small"),
        record(THREAD, [2, 1, 0, 500, 1], b"first"),
        record(THREAD, [3, 1, 0, 501, 1], b'second "one"'),
        record(MODULE, [4, 0, 0x5000, 1 << 40], bytes(program), bytes.fromhex(build_id), b""),
        record(CODE, [1, 0, 0x5000, 16], HOSTILE.encode()),
        record(CODE, [1, 90 * PERIOD, 0x4FF0, 64], b"compiled"),
        *(
            record(SAMPLE, [thread, time * PERIOD, PERIOD, end, 0], frames)
            for time, (thread, end, frames) in enumerate(samples)
        ),
        LAST_TOTALS,
    ]
    return HEADER + b"".join(records)


class FixtureCase(ProfileCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build("small", "-O1", "-g", SOURCE / "tests/symbols/small.c")
        cls.raw = cls.folder / "fixture.fwp"
        cls.raw.write_bytes(raw_profile(cls.program))

    def write(self, name, *options):
        self.report(self.raw, "-o", self.folder / name, *options)
        return self.folder / name
