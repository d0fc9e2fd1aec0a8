"""Prints the rows for ARM and AArch64 of the speed table: run.py BUILD_DIR

It cross-builds the core, and runs both walkers in one process under qemu.
"""

import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
TARGET = 0.25

# The name, the toolchain, its flags, and the registers that functions save.
STATES: list[tuple[str, str, list[str], list[str]]] = [
    ("Thumb", "arm-linux-gnueabihf", ["-mthumb"], ["r4", "r5", "r6", "r8", "r9", "r10"]),
    ("ARM", "arm-linux-gnueabihf", ["-marm"], ["r4", "r5", "r6", "r8", "r9", "r10"]),
    ("AArch64", "aarch64-linux-gnu", [], [f"x{number}" for number in range(19, 25)]),
]
WORK = {"varied": "stacks varied over 5,000 functions", "repeated": "one stack repeated"}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(folder: Path, triple: str, flags: list[str], registers: list[str]) -> str:
    output("cmake", "-S", SOURCE, "-B", folder, "--toolchain", SOURCE / f"cmake/{triple}.cmake")
    output("cmake", "--build", folder, "-j2")
    shared = SOURCE / "bench/unwind"
    compiler = [f"{triple}-gcc", *flags, "-funwind-tables", f"-I{shared}", f"-I{SOURCE}/include"]
    output(sys.executable, shared / "generate.py", folder / "functions.c", *registers)
    output(*compiler, "-O1", "-c", folder / "functions.c", "-o", folder / "functions.o")
    output(*compiler, "-O2", SOURCE / "bench/arm/warm.c", shared / "stacks.c",
           folder / "functions.o", f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib", "-lframewright",
           "-o", folder / "warm")
    # A processor that signs nothing: emulating that would slow only the peer.
    processor = "cortex-a57" if "aarch64" in triple else "cortex-a15"
    emulator = [f"qemu-{triple.split('-')[0]}", "-cpu", processor, "-L", f"/usr/{triple}"]
    return output(*emulator, folder / "warm")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for state, triple, flags, registers in STATES:
        folder = Path(sys.argv[1]).resolve() / "bench/arm" / triple
        for name, *times in map(str.split, measure(folder, triple, flags, registers).splitlines()):
            ours, peer = (float(time) / 1000 for time in times)
            verdict = f"{TARGET}{'' if ours / peer <= TARGET else ', missed'}"
            print(f"| {state} under qemu: {WORK[name]}, 32 deep | {ours:.2f} µs "
                  f"| {peer:.2f} µs (`_Unwind_Backtrace`) | {ours / peer:.2f} | {verdict} |")


main()
