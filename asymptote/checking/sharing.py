"""The claims of a long manuscript, shared among the machine's cores.

A verdict holds series and caches, so a worker sends back only what is to be printed. The workers
are not joblib's: those import the engine afresh, which takes as long as a dozen claims.
"""

import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from asymptote import progress
from asymptote.checking.conflicts import Need, needs_of
from asymptote.checking.contents import Contents
from asymptote.checking.verdicts import Verdict
from asymptote.errors import LimitError

_FEWEST_CLAIMS_FOR_A_WORKER = 8
_MOST_WORKERS = 16

Show: TypeAlias = Callable[[Verdict], Any]


class ShownVerdict(NamedTuple):
    status: str
    expected: str
    shown: Any
    needs: list[Need]

    @classmethod
    def of(cls, verdict: Verdict, show: Show) -> "ShownVerdict":
        return cls(verdict.status, verdict.expected, show(verdict), needs_of(verdict))


_task: tuple[Contents, Show]


def _start_worker(contents: Contents, show: Show) -> None:
    global _task
    _task = contents, show
    # The terminal is the main process's, which alone answers Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    progress.QUIET_SECONDS = math.inf
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If the command is killed, its workers would otherwise wait for claims for ever."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _report_on(number: int) -> ShownVerdict | None:
    contents, show = _task
    verdict = contents.verdict_on(contents.entries[number])
    return None if verdict is None else ShownVerdict.of(verdict, show)


def reports_on(contents: Contents, show: Show, cores: int | None) -> Iterator[ShownVerdict]:
    """What `show` makes of each verdict, in their order, on at most so many cores."""
    workers = min(len(contents.entries) // _FEWEST_CLAIMS_FOR_A_WORKER, _MOST_WORKERS)
    if workers > 1:
        from joblib import cpu_count

        workers = min(workers, cores or cpu_count())
    report = partial(ShownVerdict.of, show=show)
    if workers <= 1:
        return map(report, contents.verdicts())
    return contents.reports(_shared(contents, show, workers), report, lambda x: x.needs)


def _shared(contents: Contents, show: Show, workers: int) -> Iterator[ShownVerdict | None]:
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(contents, show))
    try:
        futures = [pool.submit(_report_on, number) for number in range(len(contents.entries))]
        yield from (future.result() for future in futures)
    except BrokenExecutor:
        raise LimitError(
            "A worker was stopped, perhaps for lack of memory. Try again with --jobs 1."
        ) from None
    finally:  # after Ctrl-C or a closed pipe, nobody waits for the other claims
        for worker in multiprocessing.active_children():
            worker.terminate()
        pool.shutdown()
