"""Spends its time in a thread, in a library that it loads, and in a child."""

import os
import threading
import time
import zlib


def compress():
    while time.thread_time() < 0.2:
        zlib.compress(bytes(range(256)) * 4000)


thread = threading.Thread(target=compress)
thread.start()
thread.join()
if os.fork() == 0:
    compress()
    os._exit(0)
print(os.wait()[1])
