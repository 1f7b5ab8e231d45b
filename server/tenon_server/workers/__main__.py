"""The entry of a worker process. Before it imports anything, it sees to it that it ends with the command."""

import ctypes
import gc
import os
import signal
import sys
import threading

_PR_SET_PDEATHSIG = 1


def _end_with_the_command() -> None:
    os.read(sys.stdin.fileno(), 1)  # the command holds the other end, and writes nothing
    os._exit(1)


if __name__ == "__main__":
    if sys.platform == "linux":  # this also ends a worker that is stopped, or whose interpreter is stuck
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    threading.Thread(target=_end_with_the_command, name="lifeline", daemon=True).start()
    gc.set_threshold(500_000)  # collections would take a tenth of the start, and find next to nothing

    from tenon_server.workers.worker import run

    os._exit(run(control_descriptor=int(sys.argv[1])))
