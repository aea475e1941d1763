"""The process that runs the dashboard's fits, so that compiling and sampling never slow a page.

It reads pickled tasks from standard input, answers on standard output, and ends when the server
does.
"""

import os
import pickle
import queue
import sys
import threading
import traceback
from typing import Any

from hband.errors import HbandError

CANCEL = "cancel"


class _Cancelled(BaseException):
    pass


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what libraries print is not an answer
    tasks: queue.Queue[Any] = queue.Queue()
    cancelled = threading.Event()

    def listen() -> None:
        try:
            while True:
                message = pickle.load(sys.stdin.buffer)
                if message == CANCEL:
                    cancelled.set()
                else:
                    cancelled.clear()
                    tasks.put(message)
        finally:
            os._exit(0)

    def send(kind: str, value: object) -> None:
        answers.write(pickle.dumps((kind, value)))
        answers.flush()

    def progress(fraction: float) -> None:
        if cancelled.is_set():
            raise _Cancelled
        send("progress", fraction)

    threading.Thread(target=listen, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)  # pages come first
    while True:
        try:
            send("result", pickle.loads(tasks.get())(progress))
        except _Cancelled:
            send("error", "Cancelled.")
        except HbandError as error:
            send("error", str(error))
        except Exception as error:
            traceback.print_exc()
            send("error", f"This failed ({type(error).__name__}); the server's log says why.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        os._exit(0)
