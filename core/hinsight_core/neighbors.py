"""The nearest vectors of one node type. FAISS proposes rows, and one kernel gives every score that is served."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import faiss
import numpy as np

from hinsight_core.arrays import Bytes, Floats, Ints, stored
from hinsight_core.compiled import kernel
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.matrix import Matrix, dot_row, has_row
from hinsight_core.progress import Progress, Training
from hinsight_core.selection import Ranked, Selection, best

MOST_EXACT_ROWS = 20_000

_STAGE = "neighbour index"
_LISTED = 24  # Nearest rows that an exact index keeps for each row.
_ROUNDING = 1e-4  # Two ways of summing a cosine differ by less.
_FLOAT_SECONDS = 2e-10  # To multiply one number of a stored vector.
_FILTER_SECONDS = 4e-9  # For each row of a type, to make a bitmap.
_PIECE_WORK = 5_000_000_000  # Multiply-adds between two reports.
_HEAD = 24  # The first places of an approximate list, which come from a narrow search.
_SPARE = 16  # Rows that are rescored beyond those wanted, as codes may swap near ties.
_POOL = 1100  # The later places come from this many rows whatever the page, so that pages agree.
_FEW_BANNED = 64  # More are left out by FAISS, and not afterwards.
_TRIAL_QUERIES = 512
_TRIAL_RECALL = 0.993


@stored("neighbors.exact", "nearest floors")
@dataclass(frozen=True)
class ExactIndex:
    """What a flat index answers for each of its own rows, worked out once."""

    nearest: Ints  # (rows, listed), each sorted by row.
    floors: Floats  # (rows,): no row that is not listed has a higher cosine.


@stored("neighbors.approximate", "serialized probes")
@dataclass(frozen=True)
class ApproximateIndex:
    """An inverted file of 8-bit codes, of which `probes` lists must be read to find nearly all neighbours."""

    serialized: Bytes
    probes: int

    @cached_property
    def opened(self) -> Any:
        """The FAISS index, reading `serialized` in place."""
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self.serialized), self.serialized.size)
        index = faiss.read_index(reader)
        index.nprobe = self.probes
        return index

    @cached_property
    def error(self) -> float:
        """The typical error of a cosine that is worked out from a code."""
        ranges = faiss.vector_to_array(self.opened.sq.trained)[self.opened.d :]
        return float(ranges.mean() / 255 / np.sqrt(12))


@stored("neighbors.index", "exact approximate")
@dataclass(frozen=True)
class Index:
    exact: ExactIndex | None = None
    approximate: ApproximateIndex | None = None


def build_index(matrix: Matrix, threads: int) -> Training[Index]:
    """Index the rows of `matrix` by cosine. Those of length 0 are left out."""
    rows = np.flatnonzero(matrix.lengths)
    faiss.omp_set_num_threads(threads)
    if len(rows) > MOST_EXACT_ROWS:
        return Index(approximate=(yield from _build_approximate(matrix, rows)))
    if len(rows) > _LISTED:
        return Index(exact=(yield from _build_exact(matrix, rows)))
    return Index()


def _units(matrix: Matrix, rows: np.ndarray) -> Floats:
    return np.asarray(matrix.rows(rows) / matrix.lengths[rows, None])


def _build_exact(matrix: Matrix, rows: np.ndarray) -> Training[ExactIndex]:
    units = _units(matrix, rows)
    flat = faiss.IndexFlatIP(units.shape[1])
    flat.add(units)
    index = ExactIndex(np.zeros((len(matrix.lengths), _LISTED), np.int32), np.ones(len(matrix.lengths), np.float32))
    size = max(_PIECE_WORK // units.size, 256)
    for at in range(0, len(rows), size):
        yield Progress(_STAGE, at / len(rows))
        scores, places = flat.search(units[at : at + size], _LISTED)
        index.nearest[rows[at : at + size]] = np.sort(rows[places], axis=1)
        index.floors[rows[at : at + size]] = scores[:, -1]
    return index


def _build_approximate(matrix: Matrix, rows: np.ndarray) -> Training[ApproximateIndex]:
    rng = np.random.default_rng(0)
    dimensions, lists = matrix.dimensions, int(np.sqrt(len(rows)))
    index = faiss.index_factory(dimensions, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.spherical, index.by_residual = 8, True, False
    yield Progress(_STAGE, 0)
    index.train(_units(matrix, rng.choice(rows, 40 * lists, replace=False)))

    queries = _units(matrix, rng.choice(rows, _TRIAL_QUERIES))
    truth = faiss.ResultHeap(len(queries), 11, keep_max=True)
    size = max(_PIECE_WORK // (dimensions * (lists + len(queries))), 256)
    for at in range(0, len(rows), size):
        yield Progress(_STAGE, 0.2 + 0.7 * at / len(rows))
        units = _units(matrix, rows[at : at + size])
        index.add_with_ids(units, rows[at : at + size])
        scores, places = faiss.knn(queries, units, min(11, len(units)), faiss.METRIC_INNER_PRODUCT)
        truth.add_result(scores, rows[at + places])
    truth.finalize()

    # Read as many lists as the trial queries need to reach their true neighbours, and enough to fill a page.
    homes = index.quantizer.assign(_units(matrix, truth.I[:, 1:].ravel()), 1).reshape(len(queries), -1)
    list_ranks = np.argsort(index.quantizer.assign(queries, lists), axis=1)
    needed = np.quantile(np.take_along_axis(list_ranks, homes, axis=1), _TRIAL_RECALL) + 1
    probes = min(int(max(1.1 * needed, 8 * _HEAD * lists / len(rows))) + 1, lists)
    return ApproximateIndex(faiss.serialize_index(index), probes)


class Searcher:
    """Ranks the rows of one matrix by cosine. Rows that have no vector are never returned."""

    def __init__(self, matrix: Matrix, index: Index) -> None:
        self._matrix, self._index, self._count = matrix, index, len(matrix.lengths)

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(self._count, dtype=np.int32)

    def cost(self, selection: Selection) -> float:
        """About the seconds of a search."""
        if index := self._approximate_for(selection):
            share = self._probes(index, selection, selection.size > _HEAD) / index.opened.nlist
            filtering = _is_filtered(selection) * self._count * _FILTER_SECONDS
            return scan_cost(share * self._count, self._matrix.dimensions) + filtering
        return scan_cost(selection.most_eligible(self._count), self._matrix.dimensions)

    def search(self, query: Floats, selection: Selection, own_row: int | None = None) -> Ranked:
        """`own_row` is the row of the matrix that `query` is, if it is one."""
        exact = self._index.exact
        if exact and own_row is not None and selection.size <= _LISTED:
            ranked = self._rank(exact.nearest[own_row], query, selection)
            if len(ranked.rows) == selection.size > 0 and ranked.scores[-1] > exact.floors[own_row] + _ROUNDING:
                return ranked
        if (index := self._approximate_for(selection)) and (found := self._approximate(index, query, selection)):
            return found
        return self._rank(self._rows if selection.allowed is None else selection.allowed, query, selection)

    def _rank(self, rows: Ints, query: Floats, selection: Selection) -> Ranked:
        if selection.allowed is not None and rows is not selection.allowed:
            rows = rows[selection.places(rows)]
        return best(*cosines(self._matrix, rows, selection.banned, query), selection.size)

    def _approximate_for(self, selection: Selection) -> ApproximateIndex | None:
        is_wide = selection.size <= _POOL - _HEAD and selection.most_eligible(self._count) > MOST_EXACT_ROWS
        return self._index.approximate if is_wide else None

    def _probes(self, index: ApproximateIndex, selection: Selection, deep: bool) -> int:
        """The fewer rows a filter lets through, the further away are the nearest of them."""
        lists = index.opened.nlist
        probes = max(2 * index.probes, 4 * _POOL * lists / self._count) if deep else index.probes
        return int(min(round(probes * self._count / selection.most_eligible(self._count)), lists))

    def _approximate(self, index: ApproximateIndex, query: Floats, selection: Selection) -> Ranked | None:
        """None if the nearest lists hold too few eligible rows."""
        bitmap = self._bitmap(selection) if _is_filtered(selection) else None
        spare = len(selection.banned) if bitmap is None else 0

        def nearest(size: int) -> Ranked:
            options = None
            if bitmap is not None or size == _POOL:
                selector = None if bitmap is None else faiss.IDSelectorBitmap(bitmap)
                options = faiss.SearchParametersIVF(nprobe=self._probes(index, selection, size == _POOL), sel=selector)
            found = index.opened.search(query[None], size + spare, params=options)[1][0]
            return best(*cosines(self._matrix, found[found >= 0].astype(np.int32), selection.banned, query), size)

        faiss.omp_set_num_threads(1)
        rows, scores = nearest(_HEAD + _SPARE)
        if len(rows) < _HEAD + _SPARE or scores[_HEAD // 3] - scores[-1] < 2 * index.error:
            # The lists held too few, or rows that are too alike for their codes to tell apart.
            rows, scores = nearest(_POOL)
            if len(rows) < _POOL:
                return None
        elif selection.size > _HEAD:
            # What the narrow search missed stays out, or the first page would depend on the size of the list.
            rows, scores, (more, lower) = rows[:_HEAD], scores[:_HEAD], nearest(_POOL)
            is_later = (lower < scores[-1]) | ((lower == scores[-1]) & (more > rows[-1]))
            rows, scores = np.append(rows, more[is_later]), np.append(scores, lower[is_later])
        return Ranked(rows[: selection.size], scores[: selection.size]) if len(rows) >= selection.size else None

    def _bitmap(self, selection: Selection) -> Bytes:
        is_eligible = np.full(self._count, selection.allowed is None)
        for rows, value in ((selection.allowed, True), (selection.banned, False)):
            if rows is not None:
                is_eligible[rows[rows < self._count]] = value
        return np.packbits(is_eligible, bitorder="little")


def _is_filtered(selection: Selection) -> bool:
    return selection.allowed is not None or len(selection.banned) > _FEW_BANNED


def scan_cost(rows: float, dimensions: int) -> float:
    """About the seconds that it takes to score `rows` vectors."""
    return rows * max(dimensions, 64) * _FLOAT_SECONDS


@kernel
def cosines(matrix: Matrix, rows: Ints, banned: Ints, query: Floats) -> tuple[Ints, Floats]:
    """Those of `rows` that have a vector and are not among the sorted `banned`, with their cosines to `query`."""
    matrix, banned, query = borrowed(matrix), borrowed(banned), borrowed(query)
    kept, scores = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    square = np.float32(0)
    for dimension in range(len(query)):
        square += query[dimension] * query[dimension]
    query_length, count = np.sqrt(square), 0
    for at in range(len(rows)):
        row = rows[at]
        place = np.searchsorted(banned, row)
        if has_row(matrix, rows, at) and not (place < len(banned) and banned[place] == row):
            kept[count] = row
            scores[count] = max(min(dot_row(matrix, row, query) / (matrix.lengths[row] * query_length), 1), -1)
            count += 1
    return kept[:count], scores[:count]
