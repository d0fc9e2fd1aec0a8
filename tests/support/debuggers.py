"""Runs the real gdb and perf on a program that generates code."""

import os
import re
import subprocess
from collections import Counter

from harness import run, tool, wait_until


def gdb(commands, *program, **variables):
    script = [f"--eval-command={line}" for line in ["set breakpoint pending on", *commands]]
    result = run(tool("gdb"), "-nx", "-batch", *script, "--args", *program,
                 env=os.environ | {"FRAMEWRIGHT_JIT": "gdb"} | variables, status=None)
    complaints = [
        line for line in result.stderr.splitlines()
        if not re.search("not defined|No (such|source) file|randomization|^$", line)
    ]
    assert not complaints, result.stderr
    return result.stdout


def gdb_on_qemu(target, folder, options, *program, flags=()):
    """`options` are gdb's, and `flags` the emulator's."""
    socket = folder / "gdb"
    with subprocess.Popen([*target.emulator(*flags, "-g", socket), *program], stdout=subprocess.DEVNULL,
                          env=os.environ | {"FRAMEWRIGHT_JIT": "gdb"}) as emulator:
        try:
            wait_until(lambda: socket.exists() or emulator.poll() is not None)
            return run(tool("gdb-multiarch"), "-nx", "-batch", "-ex", f"set sysroot {target.root}",
                       "-ex", f"target remote {socket}", *options, program[0])
        finally:
            emulator.kill()


def backtrace(output):
    """The frames that gdb printed, as "name file:line"."""
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(.+?) \(.*?(?:at \S*?([^/\s]+:\d+))?$", output, re.M)
    return [" ".join(frame).strip() for frame in frames]


def perf_stacks(folder, *program, fields="ip,sym", inject=True, **variables):
    """Counts the call graphs that perf unwinds, each a line with the innermost frame first."""
    perf, data = tool("perf"), folder / "perf.data"
    environment = os.environ | {"HOME": str(folder), "JITDUMPDIR": str(folder)} | variables
    options = ["-k", "mono", "-e", "cpu-clock:u", "-F", "300", "--call-graph", "dwarf", "-N"]
    printed = run(perf, "record", *options, "-o", data, *program, env=environment).stdout
    if inject:
        run(perf, "inject", "--jit", "-i", data, "-o", data := folder / "jit.data", env=environment)
    script = run(perf, "script", "--no-inline", "-F", fields, "-i", data, env=environment).stdout
    samples = [re.sub(r"(?m)^\s+[0-9a-f]+ ", "", text).split() for text in script.split("\n\n")]
    return Counter(" ".join(sample) for sample in samples if sample), printed
