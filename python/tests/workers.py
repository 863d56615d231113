"""Usage: workers.py START_METHOD returns|exits

Two workers make a job, and PE 1 ends early without finalize. Prints their exit codes.
"""

import multiprocessing
import sys
import time
from typing import Any

import slabshmem as shmem


def work(pe: int, ids: Any, how: str) -> None:
    if pe == 0:
        ids.put(uniqueid := shmem.get_uniqueid())
    else:
        uniqueid = ids.get()
    shmem.init(uniqueid=uniqueid, pe=pe, npes=2)
    word = shmem.zeros(1, "int64")
    if pe == 0:
        time.sleep(1)
        assert shmem.atomic_fetch(word, 1) == 0
        if how == "exits":
            time.sleep(60)
    elif how == "exits":
        sys.exit(3)


if __name__ == "__main__":
    context: Any = multiprocessing.get_context(sys.argv[1])
    ids = context.SimpleQueue()
    workers = [context.Process(target=work, args=(pe, ids, sys.argv[2])) for pe in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print([worker.exitcode for worker in workers])
