"""Binary WebAssembly modules with one function of a given shape and size."""

from collections.abc import Callable


def leb(number: int) -> bytes:
    """It is also right as a signed one."""
    return bytes([number]) if number < 64 else bytes([number & 127 | 128]) + leb(number >> 7)


def section(number: int, *entries: bytes) -> bytes:
    contents = leb(len(entries)) + b"".join(entries)
    return bytes([number]) + leb(len(contents)) + contents


def module(code: bytes, local_count: int = 16) -> bytes:
    """It exports "f", from i32 to i32, which ends with local 0; and has a memory."""
    body = b"\1" + leb(local_count) + b"\x7f" + code + get(0) + END
    return (b"\0asm\1\0\0\0" + section(1, b"\x60\1\x7f\1\x7f") + section(3, b"\0") +
            section(5, b"\0\1") + section(7, b"\1f\0\0") + section(10, leb(len(body)) + body))


BLOCK, LOOP, IF, ELSE, END, ADD = b"\2\x40", b"\3\x40", b"\4\x40", b"\5", b"\x0b", b"\x6a"


def get(local: int) -> bytes:
    return b"\x20" + leb(local)


def work(i: int, local_count: int = 16) -> bytes:
    """Adds a word of memory and a local to another local, and stores that."""
    target, address = (i * 7 + 1) % local_count, get((i + 3) % local_count) + b"\x41\x3c\x71"
    return (address + address + b"\x28\2" + leb(i % 64 * 4) + get(i % local_count) + ADD +
            b"\x22" + leb(target) + b"\x36\2" + leb(i % 50 * 4))


def each(count: int, make: Callable[[int], bytes]) -> bytes:
    return b"".join(map(make, range(count)))


def never(depth: int, i: int) -> bytes:
    return get(i % 16) + b"\x41\x7f\x46\x0d" + leb(depth)


SHAPES: dict[str, Callable[[int], bytes]] = {
    "straight": lambda n: module(each(n, work)),
    "diamonds": lambda n: module(each(n // 2, lambda i: get(i % 16) + IF + work(i) + ELSE +
                                      work(i + 5) + END)),
    "loops": lambda n: module(each(n, lambda i: LOOP + work(i) + never(0, i) + END)),
    "early exits": lambda n: module(BLOCK + each(n, lambda i: work(i) + never(0, i)) + END),
    "nested blocks": lambda n: module(BLOCK * n + each(n, lambda i: never(0, i) + work(i) + END)),
    "nested loops": lambda n: module(LOOP * n + each(n, lambda i: work(i) + never(0, i) + END)),
    "many locals": lambda n: module(each(n, lambda i: work(i, n // 2)), n // 2),
    "switch in a loop": lambda n: module(
        LOOP + BLOCK * (n + 1) + get(0) + b"\x0e" + leb(n) + each(n + 1, leb) +
        each(n, lambda i: END + work(i) + never(n - i, i) + b"\x0c" + leb(n - i - 1)) + END + END),
}
