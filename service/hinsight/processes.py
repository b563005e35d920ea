"""Child processes that never outlive their parent."""

import multiprocessing
import os
import threading


def die_with_parent() -> None:
    """End this spawned process as soon as its parent ends, even by SIGKILL."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
