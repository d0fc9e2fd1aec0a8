"""For gdb to run on `stepped once`: at each instruction, the caller has its canaries."""

import gdb

REGISTERS = {
    "i386:x86-64": ["rbx", "rbp", "r12", "r13", "r14", "r15"],
    "aarch64": [*(f"x{n}" for n in range(19, 30)), *(f"v{n}" for n in range(8, 16))],
}


def number(expression):
    return int(gdb.parse_and_eval(f"(unsigned long)({expression})"))


def bits_of(value):
    """gdb 13 gives d8 of the innermost frame in any frame, so we read v8."""
    return int(value["d"]["u"][0] if value.type.code == gdb.TYPE_CODE_UNION else value) % 2**64


def step_through_call():
    gdb.execute(f"tbreak *{number('function_code')}", to_string=True)
    gdb.execute("continue", to_string=True)
    caller = gdb.newest_frame().older()
    home, sp = caller.pc(), caller.read_register("sp")
    names = REGISTERS[caller.architecture().name()]
    canaries = [number(f"given.preserved[{i}]") for i in range(len(names))]
    steps = 0
    while (frame := gdb.newest_frame()).pc() != home:
        place = f"{frame.name()} at {frame.pc():#x}"
        while frame and frame.pc() != home:
            frame = frame.older()
        assert frame and frame.read_register("sp") == sp, place
        found = [bits_of(frame.read_register(name)) for name in names]
        assert found == canaries, (place, found, canaries)
        while frame and frame.name() != "main":
            frame = frame.older()
        assert frame, place
        is_in_clock = "clock_gettime" in place  # it retries for ever if it is stepped
        gdb.execute("finish" if is_in_clock else "stepi", to_string=True)
        steps += 1
    return steps


gdb.execute("break call_code", to_string=True)
gdb.execute("continue" if gdb.selected_inferior().pid else "run", to_string=True)
counts = []
for _ in range(2):
    gdb.execute("continue", to_string=True)
    counts.append(step_through_call())
print("STEPS", *counts)
