"""Real programs, built for WASI and natively from Debian's source packages, for tests and benches.
They are kept in the build folder."""

import fcntl
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from subjects import call, sqlite_source

GUESTS = Path(__file__).resolve().parents[1] / "wasm/guests"
FETCH = GUESTS.parents[2] / "scripts/fetch-source"
ESBUILD = "@esbuild/wasi-preview1@0.27.2"
WASI = ["--target=wasm32-wasi", "-D_WASI_EMULATED_PROCESS_CLOCKS", "-D_WASI_EMULATED_SIGNAL"]
WASI_LIBRARIES = ["-lwasi-emulated-process-clocks", "-lwasi-emulated-signal"]

Arguments = list[str | Path]


def compile_c(output: Path, sources: list[Path], *flags: str | Path) -> Path:
    """For WASI if the output ends in .wasm. An optimized link would run wasm-opt if it is there."""
    is_wasm = output.suffix == ".wasm"
    objects = [Path(f"{output}.{source.stem}.o") for source in sources]
    for source, compiled in zip(sources, objects):
        call("clang-19", *(WASI if is_wasm else []), "-w", *flags, "-c", source, "-o", compiled)
    call("clang-19", *objects, "-o", f"{output}.new",
         *([WASI[0], "-Wl,-z,stack-size=1048576", *WASI_LIBRARIES] if is_wasm else ["-lm"]))
    for compiled in objects:
        compiled.unlink()
    return Path(f"{output}.new").rename(output)


def fetched(package: str, folder: Path) -> Path:
    call(FETCH, package, folder / package)
    return folder / package


def sqlite(folder: Path) -> tuple[list[Path], Arguments]:
    amalgamation = sqlite_source(folder.parent)
    source = amalgamation / "source"
    return ([amalgamation / "sqlite3.c", source / "test/speedtest1.c", source / "src/test_demovfs.c",
             GUESTS / "sqlite_os.c"],
            [f"-I{amalgamation}", "-DSQLITE_OS_OTHER", "-DSQLITE_THREADSAFE=0",
             "-DSQLITE_TEMP_STORE=3", "-DSQLITE_OMIT_LOAD_EXTENSION", "-DSQLITE_OMIT_WAL"])


def lua(folder: Path) -> tuple[list[Path], Arguments]:
    source = fetched("lua5.4", folder) / "src"
    left_out = {"lua", "luac", "linit", "liolib", "loslib", "loadlib"}
    return ([GUESTS / "lua.c", *(each for each in sorted(source.glob("*.c"))
                                 if each.stem not in left_out)],
            [f"-I{source}", f"-I{GUESTS / 'no_jumps'}"])


def zlib(folder: Path) -> tuple[list[Path], Arguments]:
    source = fetched("zlib", folder)
    return ([GUESTS / "pack.c", *(each for each in sorted(source.glob("*.c"))
                                  if not each.stem.startswith("gz"))], [f"-I{source}"])


def bzip2(folder: Path) -> tuple[list[Path], Arguments]:
    source = fetched("bzip2", folder)
    names = "blocksort huffman crctable randtable compress decompress bzlib".split()
    return ([GUESTS / "pack.c", *(source / f"{name}.c" for name in names)],
            [f"-I{source}", "-DBZ_NO_STDIO"])


def stb(folder: Path) -> tuple[list[Path], Arguments]:
    return [GUESTS / "images.c"], [f"-I{fetched('libstb', folder)}", "-ffp-contract=off"]


RECIPES: dict[str, Callable[[Path], tuple[list[Path], Arguments]]] = {
    recipe.__name__: recipe for recipe in (sqlite, lua, zlib, bzip2, stb)}


@contextmanager
def locked_folder(build: Path, name: str) -> Iterator[Path]:
    folder = build.resolve() / "guests"
    folder.mkdir(exist_ok=True)
    with open(folder / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def guest(build: Path, name: str, ending: str = ".wasm", level: str = "-O2") -> Path:
    """The ending ".native" gives the native program."""
    with locked_folder(build, name) as folder:
        output = folder / f"{name}{level}{ending}"
        if not output.exists():
            sources, flags = RECIPES[name](folder)
            compile_c(output, sources, level, *flags)
        return output


def esbuild(build: Path) -> Path:
    """Its makers' own build, from npm. Nothing in the package is run but the module."""
    with locked_folder(build, "esbuild") as folder:
        module = folder / "esbuild.wasm"
        if not module.exists():
            call("npm", "pack", "--silent", ESBUILD, folder=folder)
            with tarfile.open(next(folder.glob("esbuild-*.tgz"))) as package:
                contents = package.extractfile("package/esbuild.wasm")
                assert contents
                module.with_suffix(".new").write_bytes(contents.read())
            module.with_suffix(".new").rename(module)
        return module
