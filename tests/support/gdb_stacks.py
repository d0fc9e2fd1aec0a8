"""For gdb to run: prints every thread's frames as JSON."""

import json

import gdb


def frames_of(thread):
    thread.switch()
    frame = gdb.newest_frame()
    pending = []
    while frame:
        pending.append([frame.pc(), frame.name(), frame.find_sal().line])
        if frame.type() != gdb.INLINE_FRAME:
            yield from [] if frame.type() == gdb.TAILCALL_FRAME else pending
            pending = []
        frame = frame.older()


gdb.execute("set backtrace past-main on")
threads = gdb.selected_inferior().threads()
print("STACKS", json.dumps({each.ptid[1]: list(frames_of(each)) for each in threads}))
