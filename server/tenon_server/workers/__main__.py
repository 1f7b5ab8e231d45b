"""The entry of a worker that is a new interpreter. First of all, it sees to it that it ends with the command."""

import gc
import os
import sys
import threading

from tenon_server.workers.forks import die_with_the_parent


def _end_with_the_command() -> None:
    os.read(sys.stdin.fileno(), 1)  # the command holds the other end, and writes nothing
    os._exit(1)


if __name__ == "__main__":
    if sys.platform == "linux":
        die_with_the_parent()
    threading.Thread(target=_end_with_the_command, name="lifeline", daemon=True).start()
    gc.set_threshold(500_000)  # collections would take a tenth of the start, and find next to nothing

    from tenon_server import process

    process.prepare()

    from tenon_server.workers.worker import run

    os._exit(run(control_descriptor=int(sys.argv[1])))
