"""Keep compiled kernels on disk for as long as no source file of the package changes.

Numba looks only at a kernel's own file, and would run old code after an upgrade that changed one of its helpers.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import xxhash
from numba.core.caching import FunctionCache, IndexDataCacheFile


@cache
def package_digest() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return xxhash.xxh3_128_digest(b"\0".join(path.read_bytes() for path in sources))


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    store = FunctionCache(function)
    store._cache_file = IndexDataCacheFile(store.cache_path, store._impl.filename_base, package_digest())
    dispatcher._cache = store
