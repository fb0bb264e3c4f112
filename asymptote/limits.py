"""Limits on work. Work is counted and never timed, so a slow or busy machine changes no answer.

A derivation counts the terms that it builds, and shows its progress. Code that cannot report its
own work, such as SymPy's search for an integral, is limited by the Python calls that it makes.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, ParamSpec, TypeVar, cast

from asymptote.errors import LimitError, NoClosedFormError
from asymptote.progress import Bar

MAX_TERMS = 5_000_000
MAX_SEARCH_CALLS = 3_000_000
MOST_REMEMBERED = 25_000
_MOST_REMEMBERED_BY_ONE = 1 << 16
_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
P = ParamSpec("P")
T = TypeVar("T")


class Budget:
    """Counts the terms that are built on the way to a result."""

    def __init__(self, limit: int) -> None:
        self.limit, self.spent, self.expected = limit, 0, 0
        self.bar = Bar()

    def foresee(self, terms: float) -> None:
        """Refuse now if this many more terms would pass the limit."""
        if self.spent + terms > self.limit:
            raise LimitError(
                f"This derivation would build about {self.spent + terms:.1e} terms or more, past "
                f"the limit of {self.limit:,}. Ask for a lower order, assume more (iid, dim=1), "
                "or raise max_terms."
            )
        self.expected = max(self.expected, int(self.spent + terms))

    def spend(self, terms: int) -> None:
        self.foresee(terms)
        self.spent += terms
        if self.bar.is_due:
            total = max(self.expected, 1.1 * self.spent)
            self.bar.show(f"Deriving: {self.spent:,} terms", self.spent, total)


_ACTIVE: ContextVar[Budget | None] = ContextVar("budget", default=None)


def budget() -> Budget:
    """The running derivation's budget; outside one, a fresh budget for a single step."""
    return _ACTIVE.get() or Budget(MAX_TERMS)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Terms form no cycles, yet garbage collection at its usual pace takes much of the time."""
    usual = gc.get_threshold()
    is_too_often = 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS
    if is_too_often:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if is_too_often:
            gc.set_threshold(*usual)


@contextmanager
def limited_to(terms: int) -> Iterator[None]:
    active = Budget(terms)
    token = _ACTIVE.set(active)
    try:
        with rare_collections():
            yield
    finally:
        _ACTIVE.reset(token)
        active.bar.close()
        if _ACTIVE.get() is None:
            _forget_if_many()


_CACHES: list[Any] = []


def remembered(function: Callable[P, T], most: int = _MOST_REMEMBERED_BY_ONE) -> Callable[P, T]:
    """A cache for the engine's small steps. All are emptied together when they have grown large.

    That happens only between derivations, so each keeps what it has found, a run of similar ones
    shares it, and memory stays level over any number of different ones.
    """
    cached = lru_cache(maxsize=most)(function)
    _CACHES.append(cached)
    return cast(Callable[P, T], cached)


def _forget_if_many() -> None:
    if sum(cached.cache_info().currsize for cached in _CACHES) > MOST_REMEMBERED:
        for cached in _CACHES:
            cached.cache_clear()


def within_calls(most: int, work: Callable[[], T], refusal: Exception) -> T:
    """The result of the work; or `refusal` is raised, if it makes more than `most` Python calls.

    Only this thread's calls count. Limits may nest. A debugger does not see into the work.
    """
    left, is_running, previous = most, True, sys.gettrace()
    outer = previous if getattr(previous, "__module__", None) == __name__ else None

    class Exhausted(BaseException):
        """Not an Exception, so that the handlers in a library let it pass."""

        def __del__(self) -> None:
            # Python drops a hook that raises. If the work swallowed this, it must be stopped again.
            if is_running:
                sys.settrace(count)

    def count(frame: Any, event: Any, argument: Any) -> None:
        nonlocal left
        left -= 1
        if left < 0:
            raise Exhausted
        if outer:
            outer(frame, event, argument)

    sys.settrace(count)
    try:
        return work()
    except Exhausted:
        raise refusal from None
    finally:
        is_running = False
        sys.settrace(previous)


def sympy_search(work: Callable[[], T], task: str) -> T:
    """The result of a search by SymPy, which might never end. Giving up is always a refusal."""
    refusal = NoClosedFormError(
        f"SymPy did not {task} in {MAX_SEARCH_CALLS:,} function calls. Give every symbol a "
        'number, and use backend="mpmath" or "numpy".'
    )
    return within_calls(MAX_SEARCH_CALLS, work, refusal)
