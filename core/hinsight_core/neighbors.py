"""The nearest vectors of one node type. FAISS proposes rows, and one kernel gives every score that is served."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import faiss
import numpy as np

from hinsight_core.arrays import NO_ROWS, Bytes, Floats, Ints
from hinsight_core.compiled import kernel
from hinsight_core.progress import Progress, Training
from hinsight_core.selection import Ranked, Selection, best

MOST_EXACT_ROWS = 20_000

_STAGE = "neighbour index"
_LISTED = 24  # Nearest rows that an exact index keeps for each row.
_ROUNDING = 1e-4  # Two ways of summing a cosine differ by less.
_FLOAT_SECONDS = 2e-10  # To multiply one number of a stored vector.
_PIECE_WORK = 5_000_000_000  # Multiply-adds between two reports.
_POOL = 1100  # An approximate search rescores this many rows whatever the page, so that pages agree.
_TRIAL_QUERIES = 256
_TRIAL_RECALL = 0.995


@dataclass(frozen=True)
class ExactIndex:
    """What a flat index answers for each of its own rows, worked out once."""

    nearest: Ints  # (rows, listed), each sorted by row.
    floors: Floats  # (rows,): no row that is not listed has a higher cosine.


@dataclass(frozen=True)
class ApproximateIndex:
    """An inverted file of 8-bit codes, of which `probes` lists must be read to find nearly all neighbours."""

    serialized: Bytes
    probes: int

    @cached_property
    def opened(self) -> Any:
        """The FAISS index, reading `serialized` in place."""
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self.serialized), self.serialized.size)
        return faiss.read_index(reader)


@dataclass(frozen=True)
class Index:
    exact: ExactIndex | None = None
    approximate: ApproximateIndex | None = None


def build_index(vectors: Floats, lengths: Floats, threads: int) -> Training[Index]:
    """Index the rows of `vectors` by cosine. Those of length 0 are left out."""
    rows = np.flatnonzero(lengths)
    faiss.omp_set_num_threads(threads)
    if len(rows) > MOST_EXACT_ROWS:
        return Index(approximate=(yield from _build_approximate(vectors, lengths, rows)))
    if len(rows) > _LISTED:
        return Index(exact=(yield from _build_exact(vectors, lengths, rows)))
    return Index()


def _units(vectors: Floats, lengths: Floats, rows: np.ndarray) -> Floats:
    return np.asarray(vectors[rows] / lengths[rows, None])


def _build_exact(vectors: Floats, lengths: Floats, rows: np.ndarray) -> Training[ExactIndex]:
    units = _units(vectors, lengths, rows)
    flat = faiss.IndexFlatIP(units.shape[1])
    flat.add(units)
    index = ExactIndex(np.zeros((len(vectors), _LISTED), np.int32), np.ones(len(vectors), np.float32))
    size = max(_PIECE_WORK // units.size, 256)
    for at in range(0, len(rows), size):
        yield Progress(_STAGE, at / len(rows))
        cosines, places = flat.search(units[at : at + size], _LISTED)
        index.nearest[rows[at : at + size]] = np.sort(rows[places], axis=1)
        index.floors[rows[at : at + size]] = cosines[:, -1]
    return index


def _build_approximate(vectors: Floats, lengths: Floats, rows: np.ndarray) -> Training[ApproximateIndex]:
    rng = np.random.default_rng(0)
    dimensions, lists = vectors.shape[1], int(np.sqrt(len(rows)))
    index = faiss.index_factory(dimensions, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.spherical, index.by_residual = 8, True, False
    yield Progress(_STAGE, 0)
    index.train(_units(vectors, lengths, rng.choice(rows, 40 * lists, replace=False)))

    queries = _units(vectors, lengths, rng.choice(rows, _TRIAL_QUERIES))
    truth = faiss.ResultHeap(len(queries), 11, keep_max=True)
    size = max(_PIECE_WORK // (dimensions * (lists + len(queries))), 256)
    for at in range(0, len(rows), size):
        yield Progress(_STAGE, 0.2 + 0.7 * at / len(rows))
        units = _units(vectors, lengths, rows[at : at + size])
        index.add_with_ids(units, rows[at : at + size])
        cosines, places = faiss.knn(queries, units, min(11, len(units)), faiss.METRIC_INNER_PRODUCT)
        truth.add_result(cosines, rows[at + places])
    truth.finalize()

    # Read as many lists as the trial queries need to reach their true neighbours, and enough to fill the pool.
    homes = index.quantizer.assign(_units(vectors, lengths, truth.I[:, 1:].ravel()), 1).reshape(len(queries), -1)
    list_ranks = np.argsort(index.quantizer.assign(queries, lists), axis=1)
    needed = np.quantile(np.take_along_axis(list_ranks, homes, axis=1), _TRIAL_RECALL) + 1
    probes = min(int(max(1.25 * needed, 4 * _POOL * lists / len(rows))) + 1, lists)
    return ApproximateIndex(faiss.serialize_index(index), probes)


class Searcher:
    """Ranks the rows of one matrix. Rows of length 0, and any past its end, are never returned."""

    def __init__(self, vectors: Floats, lengths: Floats, index: Index) -> None:
        self._vectors, self._lengths, self._index = vectors, lengths, index

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(len(self._vectors), dtype=np.int32)

    def by_cosine(self, query: Floats, selection: Selection, own_row: int | None = None) -> Ranked:
        """`own_row` is the row of the matrix that `query` is, if it is one."""
        exact, approximate = self._index.exact, self._index.approximate
        if exact and own_row is not None and selection.allowed is None and selection.size <= _LISTED:
            ranked = self._rank(exact.nearest[own_row], query, selection, True)
            if len(ranked.rows) == selection.size > 0 and ranked.scores[-1] > exact.floors[own_row] + _ROUNDING:
                return ranked
        if approximate and selection.size <= _POOL and selection.most_eligible(len(self._vectors)) > MOST_EXACT_ROWS:
            pool = self._pool(approximate, query, selection)
            if len(pool) == _POOL:
                return self._rank(pool, query, selection, True)
        return self._scan(query, selection, True)

    def by_product(self, query: Floats, selection: Selection) -> Ranked:
        return self._scan(query, selection, False)

    def cost(self, selection: Selection) -> float:
        """About the seconds of a search that reads every eligible row."""
        rows = len(self._vectors) if selection.allowed is None else len(selection.allowed)
        return rows * max(self._vectors.shape[1], 64) * _FLOAT_SECONDS

    def _scan(self, query: Floats, selection: Selection, cosine: bool) -> Ranked:
        rows = self._rows if selection.allowed is None else selection.allowed
        return self._rank(rows, query, selection, cosine)

    def _rank(self, rows: Ints, query: Floats, selection: Selection, cosine: bool) -> Ranked:
        return best(*_score(self._vectors, self._lengths, rows, selection.banned, query, cosine), selection.size)

    def _pool(self, index: ApproximateIndex, query: Floats, selection: Selection) -> Ints:
        """The sorted eligible rows whose codes are nearest to `query`."""
        count = len(self._vectors)
        # The fewer rows a filter lets through, the further away are the nearest of them.
        options = faiss.SearchParametersIVF(nprobe=-(-index.probes * count // selection.most_eligible(count)))
        options.nprobe = max(index.probes, options.nprobe - 1)
        spare = len(selection.banned)
        if selection.allowed is not None or spare > _POOL:
            is_eligible = np.full(count, selection.allowed is None)
            for rows, value in ((selection.allowed, True), (selection.banned, False)):
                is_eligible[NO_ROWS if rows is None else rows[rows < count]] = value
            bitmap = np.packbits(is_eligible, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841 (FAISS does not keep it alive)
            spare = 0
        faiss.omp_set_num_threads(1)
        found = index.opened.search(query[None] / np.linalg.norm(query), _POOL + spare, params=options)[1][0]
        found = found[(found >= 0) & ~np.isin(found, selection.banned)]
        return np.sort(found[:_POOL]).astype(np.int32)


@kernel
def _score(
    vectors: Floats, lengths: Floats, rows: Ints, banned: Ints, query: Floats, cosine: bool
) -> tuple[Ints, Floats]:
    """Those of the sorted `rows` that have a vector and are not banned, with their cosines or dot products."""
    kept, scores = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    square = np.float32(0)
    for dimension in range(len(query)):
        square += query[dimension] * query[dimension]
    query_length = np.sqrt(square)
    count, next_ban = 0, 0
    for row in rows:
        while next_ban < len(banned) and banned[next_ban] < row:
            next_ban += 1
        if row >= len(vectors) or lengths[row] == 0 or (next_ban < len(banned) and banned[next_ban] == row):
            continue
        product = np.float32(0)
        for dimension in range(len(query)):
            product += vectors[row, dimension] * query[dimension]
        kept[count] = row
        scores[count] = max(min(product / (lengths[row] * query_length), 1), -1) if cosine else product
        count += 1
    return kept[:count], scores[:count]
