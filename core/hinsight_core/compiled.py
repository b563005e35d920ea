"""How kernels are compiled and run on several cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from hinsight_core.intrinsics.caching import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

# Sums may be reordered, and so vectorised. Infinity and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def _compiled(function: Function, forceinline: bool) -> Function:
    dispatcher = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", forceinline=forceinline)(function)
    keep_on_disk(dispatcher, function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function`, keep it on disk, and let other threads run beside it."""
    return _compiled(function, forceinline=False)


def inlined(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return _compiled(function, forceinline=True)


def map_in_threads(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> list[Result]:
    """Run `work` on each job, and return the results in order."""
    jobs = list(jobs)
    if threads == 1 or len(jobs) == 1:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))


def one_ahead(results: Iterator[Result]) -> Iterator[Result]:
    """Make each of `results`, none of which is None, in another thread while the caller uses the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, results, None)
        while (result := coming.result()) is not None:
            coming = pool.submit(next, results, None)
            yield result
