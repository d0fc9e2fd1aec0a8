"""What the build offers to programs and scripts, in the form that released/ keeps."""

import re
import xml.etree.ElementTree as xml
from collections.abc import Iterable
from pathlib import Path

from harness import LIBDIR, SOURCE, framewright, run, tool

HERE = Path(__file__).parent
RELEASED = HERE / "released"
HEADERS = SOURCE / "include/framewright"
LIBRARIES = ["libframewright", "libframewright-symbols", "libframewright-wasm"]
REGISTRY = ["space.h", "journal.h", "description.h"]


def binary_interface(library: str) -> xml.Element:
    return xml.fromstring(run(
        tool("abidw"), "--headers-dir", HEADERS, "--suppr", HERE / "private.abignore",
        "--drop-private-types", "--drop-undefined-syms", "--exported-interfaces-only",
        "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--short-locs",
        "--no-elf-needed", "--no-parameter-names", "--type-id-style", "hash",
        LIBDIR / f"{library}.so").stdout)


def structs(interface: xml.Element) -> list[xml.Element]:
    return [each for each in interface.iter("class-decl") if "size-in-bits" in each.attrib]


def header_text() -> str:
    return "".join(path.read_text() for path in sorted(HEADERS.glob("*.h")))


def may_grow(name: str) -> bool:
    text = header_text()
    return f"/* sizeof({name}) */" in text or bool(re.search(
        rf"may add fields at the end\. \*/\n(typedef )?struct {name} ", text))


def evaluate(folder: Path, kind: str, expressions: Iterable[str], headers: Iterable[Path]) -> set[str]:
    (folder / "values.c").write_text(
        "".join(f'#include "{path}"\n' for path in headers) + "#include <stdio.h>\nint main(void) {" +
        "".join(f'printf("{kind} {each} %lld\\n", (long long){each});' for each in expressions) + "}")
    run(tool("gcc"), "-D_GNU_SOURCE", f"-I{HEADERS.parent}", f"-I{SOURCE}/src", folder / "values.c",
        "-o", folder / "values")
    return set(run(folder / "values").stdout.splitlines())


def constants(folder: Path) -> set[str]:
    """libabigail sees no macro, and no enum that stands for flags or registers."""
    code = re.sub(r"/\*.*?\*/", "", header_text(), flags=re.DOTALL)
    names = set(re.findall(r"\bFW_[A-Z0-9_]+\b(?!\()", code)) - {"FW_API"}
    return evaluate(folder, "constant", names, HEADERS.glob("*.h"))


def members() -> set[str]:
    """To libabigail a new name is harmless."""
    return {f"member {struct.get('name')}.{member.get('name')}" for library in LIBRARIES
            for struct in structs(binary_interface(library)) for member in struct.iter("var-decl")}


def flags() -> set[str]:
    found = set()
    for command in re.findall(r"^  ([a-z]+)  ", framewright("--help").stdout, re.MULTILINE):
        options = re.findall(r"^ +(-.*)", framewright(command, "--help").stdout, re.MULTILINE)
        found |= {f"flag {command} {flag}"
                  for flag in re.findall(r"(?:^|(?<=\s))--[a-z-]+|^-\w\b", "\n".join(options), re.MULTILINE)}
    table = (SOURCE / "src/cli/profgen_flags.c").read_text()
    found |= {f"flag profgen --{name}" for name in re.findall(r'^    [A-Z]+\("([^"]+)"', table, re.MULTILINE)}
    refusal = framewright("replay", "--jit", "disable=?", HERE / "stored/1/compile.fwdump", status=None).stderr
    found |= {f"pass {name}" for name in re.findall(r"(\w+), ", refusal.partition("disable takes ")[2])}
    table = (SOURCE / "src/wasm/tier/options.c").read_text()
    return found | {f"flag --jit {name}" for name in re.findall(r'^    \{"([^"]+)", IS_', table, re.MULTILINE)}


def registry_layout() -> set[str]:
    """Every later version must find these in a core file."""
    text = "".join((SOURCE / "src/codemap" / name).read_text() for name in REGISTRY)
    bodies = re.findall(r"^struct (\w+) \{\n(.*?)^\};", text, re.MULTILINE | re.DOTALL)
    stored = [name for name, body in bodies
              if not re.search(r"\w \*\w+;|struct bytes", body) and name != "code_pages"]
    script = (f"python [print('registry', name + '.' + str(field.name), field.bitpos // 8, field.type.sizeof) "
              f"for name in {stored} for field in gdb.lookup_type('struct ' + name).fields()]")
    printed = run(tool("gdb"), "-nx", "-batch", "-ex", script, LIBDIR / "libframewright.so").stdout
    return {*printed.splitlines(), *(f"registry {each}" for each in re.findall(r"\w+_VERSION = \d+", text))}


def registry_places(folder: Path) -> set[str]:
    """And it must look in the same slots."""
    expressions = [f"{function}(0x7f123456789a{rest})" for function, rest in
                   [("chunk_slot", ", 1"), ("chunk_tag", ""), ("interpreter_slot", ", 1")]]
    return evaluate(folder, "registry", expressions, [SOURCE / "src/codemap/space.h"])


def facts(folder: Path) -> set[str]:
    return constants(folder) | members() | flags() | registry_layout() | registry_places(folder)
