"""End a child process when its parent ends, however that ends."""

import os
import signal
import threading


def end_with_parent() -> None:
    """Standard input must be a pipe from the parent. When it closes, this process gets SIGTERM."""
    # On Windows, no DLL such as numpy's can load while a thread waits on standard input. So the
    # pipe moves to another descriptor, and standard input becomes empty.
    pipe, empty = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)

    def wait() -> None:
        os.read(pipe, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, name="parent", daemon=True).start()
