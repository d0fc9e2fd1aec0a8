"""Random chains of inlined functions in LLVM's IR, whose innermost one exits."""

import random
import struct

from harness import run, tool

TYPES = "i32", "i64", "float", "double", "ptr"
MASK = 2**64 - 1


def fold(total, *numbers):
    """As in tests/deopt/fold.h."""
    for number in numbers:
        total = (total ^ number) * 0x9E3779B97F4A7C15 & MASK
        total ^= total >> 29
    return total


def random_value(rng):
    kind = rng.randrange(len(TYPES))
    if TYPES[kind] in ("float", "double"):
        form = "<f" if TYPES[kind] == "float" else "<d"
        return kind, int.from_bytes(struct.pack(form, rng.uniform(-1e6, 1e6)), "little")
    return kind, rng.choice([rng.getrandbits(64), rng.randrange(99), MASK - rng.randrange(99)]) & (
        MASK if kind else 2**32 - 1)


def literal(kind, bits):
    if TYPES[kind] == "float":
        bits = int.from_bytes(struct.pack("<d", *struct.unpack("<f", struct.pack("<I", bits))),
                              "little")
    return f"inttoptr (i64 {bits} to ptr)" if TYPES[kind] == "ptr" else (
        f"0x{bits:016X}" if TYPES[kind] in ("float", "double") else str(bits))


def chain(rng, name, depth):
    """Its IR, the line that calls it, and what interpreting it gives."""
    arguments = [random_value(rng) for _ in range(rng.randrange(65))]
    returned, reason = rng.choice(["i64", "double"]), rng.randrange(256)
    text, frames = [], []
    for level in range(depth):
        own = f"{name}.{level}" if level else name
        values = [] if level else list(arguments)
        operands = [f"%a{i}" for i in range(len(values))]
        parameters = ", ".join(f"{TYPES[kind]} {each}" for (kind, _), each in zip(values, operands))
        body = []
        for i in range(rng.randrange(65 - len(values))):
            kind, bits = random_value(rng)
            values.append((kind, bits))
            is_constant = TYPES[kind] != "ptr" and rng.randrange(5) == 0
            operands.append(literal(kind, bits) if is_constant else f"%v{i}")
            text.append(f"@{own}.v{i} = internal global {TYPES[kind]} {literal(kind, bits)}")
            body.append(f"%v{i} = load volatile {TYPES[kind]}, ptr @{own}.v{i}")
        function, position = rng.getrandbits(rng.choice([8, 64])), rng.getrandbits(31)
        frames.append((function, position, values))
        bundle = "".join(f", i32 {kind}, {TYPES[kind]} {each}" for (kind, _),
                         each in zip(values, operands))
        callee = (f"@{name}.{level + 1}()" if level + 1 < depth else
                  f"(...) @llvm.experimental.deoptimize.{returned.replace('double', 'f64')}(i32 {reason})")
        linkage, inlining = ("internal", "alwaysinline") if level else ("", "")
        pointer = rng.choice(["none", "all"])
        text += [f'define {linkage} {returned} @{own}({parameters}) {inlining} uwtable "frame-pointer"="{pointer}" {{',
                 *body,
                 f'%r = call {returned} {callee} [ "deopt"(i64 {function}, i32 {position}, i32 {len(values)}{bundle}) ]',
                 f"ret {returned} %r", "}"]
    result = 0
    for function, position, values in reversed(frames):
        result = fold(result, function, position,
                      *(n for kind, bits in values for n in (2 * kind, bits)))
    words = [f"{'f' if TYPES[kind] in ('float', 'double') else 'i'}:{bits}" for kind,
             bits in arguments]
    return "\n".join(text), " ".join([name, *words]), fold(result, reason)


def module(seed, depths):
    """The IR, the host's input, and its expected output."""
    rng = random.Random(seed)
    texts, lines, results = zip(*(chain(rng, f"chain{i}", depth) for i, depth in enumerate(depths)))
    head = ["declare i64 @llvm.experimental.deoptimize.i64(...)",
            "declare double @llvm.experimental.deoptimize.f64(...)"]
    return "\n".join([*head, *texts]), "\n".join(lines), [str(each) for each in results]


def compile_ir(text, output, *flags, passes="always-inline"):
    inlined = run(tool("opt-19"), f"-passes={passes}", "-S", input=text).stdout
    run(tool("llc-19"), "-relocation-model=pic", "-filetype=obj", *flags, "-o", output,
        input=inlined)
    return output


ONE_VALUE = "i64 1, i32 0, i32 1, i32 1, i64 %x"


def exiting_module(bundle, attributes="uwtable"):
    return f"""
        declare i64 @llvm.experimental.deoptimize.i64(...)
        define i64 @main(i64 %x) {attributes} {{
          %r = call i64 (...) @llvm.experimental.deoptimize.i64(i32 1) [ "deopt"({bundle}) ]
          ret i64 %r
        }}"""
