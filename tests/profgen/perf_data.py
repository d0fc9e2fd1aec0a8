"""Writes a recorder's capture as a perf.data file, for a machine that cannot record branches."""

import re
import struct

MMAP2, SAMPLE = 10, 9
IP, TID, CALLCHAIN, BRANCH_STACK = 1, 2, 1 << 5, 1 << 11
IN_USER_MODE, USER_FRAMES, ANY_USER_BRANCH = 2, 2**64 - 512, 9
HEADER_SIZE, ATTRIBUTES_SIZE, PID = 104, 112, 4242


def entry(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, IN_USER_MODE, 8 + len(body)) + body


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def as_perf_data(events, samples, has_stacks):
    data = []
    for *numbers, path in re.findall(r"\[(\w+)\((\w+)\) @ (\w+) .* r-xp (.*)", events):
        data.append(
            entry(
                MMAP2,
                struct.pack("<II", PID, PID) + words(*(int(n, 16) for n in numbers)) + bytes(24) +
                struct.pack("<II", 5, 2) + path.encode() + b"\0"))
    for sample in samples:
        frames = [int(each, 16) for each in re.findall(r"(?m)^\s+([0-9a-f]+)\s", sample)]
        branches = re.findall(r"0x(\w+)/0x(\w+)", sample)
        body = words(frames[0]) + struct.pack("<II", PID, PID)
        if has_stacks:
            body += words(len(frames) + 1, USER_FRAMES, *frames)
        body += words(len(branches)) + b"".join(
            words(int(a, 16), int(b, 16), 2) for a, b in branches)
        data.append(entry(SAMPLE, body))
    fields = IP | TID | BRANCH_STACK | (CALLCHAIN if has_stacks else 0)
    attributes = struct.pack("<II", 0, ATTRIBUTES_SIZE) + words(0, 1000, fields, 0, 0, 0, 0, 0,
                                                                ANY_USER_BRANCH)
    attributes = attributes.ljust(ATTRIBUTES_SIZE, b"\0") + words(0, 0)
    header = b"PERFILE2" + words(HEADER_SIZE, len(attributes), HEADER_SIZE, len(attributes),
                                 HEADER_SIZE + len(attributes), sum(map(len, data)))
    return header.ljust(HEADER_SIZE, b"\0") + attributes + b"".join(data)
