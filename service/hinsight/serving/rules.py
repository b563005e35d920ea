"""The rules that reorder a list: boosts, caps and promoted slots.

A row's score never depends on what else may be listed. So the exact list follows from asking for the best rows of a
few selections, and asking again, without what is taken or capped, when one runs out.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from hinsight.serving.conditions import comparable
from hinsight.serving.filters import SCAN_SECONDS, SORT_SECONDS, Filters
from hinsight.serving.questions import GetRules, PostRules, Promotion
from hinsight.serving.work import Cost, Work
from hinsight_core.arrays import NO_ROWS, Doubles, Ints
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.selection import Ranked, Selection, best, rows_where, union

_FIRST_FETCHED, _MOST_FETCHED = 16, 2048
_ADMISSION = Cost(2e-5)


class Scorer(NamedTuple):
    rank: Callable[[Selection], Ranked]
    cost: Callable[[Selection], float]
    gives_logits: bool = False


class Arranged(NamedTuple):
    rows: Ints
    scores: Doubles
    promoted: frozenset[int] = frozenset()


class Cap:
    """At most `most` items of one group: those linked to one node of a type, or with one value of an attribute."""

    def __init__(self, graph: Graph, node_type: str, text: str) -> None:
        name, _, most = text.rpartition(":")
        if not (name and most.isascii() and most.isdecimal() and len(most) < 10 and int(most) > 0):
            raise InvalidInput(f"Write max_per as a node type or attribute and a count, like brand:2, not {text!r}.")
        self.graph, self.most = graph, int(most)
        leaving = graph.schema.hops_from[node_type]
        self.hops = [hop for hop in leaving if hop.target_type == name]
        self.values, self.is_text = None, False
        if not self.hops:
            columns = graph.nodes[node_type].attributes
            if name not in columns:
                choices = listing(sorted({hop.target_type for hop in leaving} | columns.keys()))
                raise InvalidInput(f"No {node_type} has a link to, or an attribute, {name!r}; choose from {choices}.")
            self.values, self.is_text = comparable(columns[name]), columns[name].attribute.is_text

    def groups(self, row: int) -> list[Hashable]:
        if self.values is None:
            return list(
                {group for hop in self.hops for group in linked(self.graph.adjacency, hop.number, row).tolist()}
            )
        value = self.values[row].item()
        return [] if (value < 0 if self.is_text else math.isnan(value)) else [value]

    def members(self, groups: list[Hashable]) -> list[Ints]:
        if self.values is None:
            return [linked(self.graph.adjacency, hop.reverse, group) for hop in self.hops for group in groups]  # type: ignore[arg-type]
        return [rows_where(np.isin(self.values, np.array(groups)))] if groups else []


class Rules(NamedTuple):
    """One request's rules, for lists of one type."""

    row_count: int
    caps: list[Cap]
    boosted: Ints
    by_factor: dict[float, Ints]
    promotions: list[tuple[Promotion, Ints]]

    @staticmethod
    def prepare(question: GetRules | PostRules, filters: Filters, node_type: str, hop: Hop | None) -> Work["Rules"]:
        count = len(filters.graph.nodes[node_type])
        boosted, by_factor, promotions = NO_ROWS, {}, []
        if question.boosts:
            factors = np.ones(count)
            for boost in question.boosts:
                matching = yield from filters.matching(boost, node_type, hop)
                yield Cost(SORT_SECONDS * count)
                factors[matching.eligible(count)] *= boost.factor
            boosted = rows_where(factors != 1)
            factors = factors[boosted]
            by_factor = {factor: boosted[factors == factor] for factor in np.unique(factors).tolist()}
        for promotion in question.promote:
            matching = yield from filters.matching(promotion, node_type, hop)
            yield Cost(SORT_SECONDS * matching.most_eligible(count))
            promotions.append((promotion, matching.eligible(count)))
        caps = [Cap(filters.graph, node_type, text) for text in question.max_per]
        return Rules(count, caps, boosted, by_factor, promotions)

    @property
    def rankings(self) -> int:
        """About how many selections one list ranks."""
        return (1 + len(self.by_factor)) * (1 + len(self.promotions))

    def boosted_best(self, scorer: Scorer, selection: Selection) -> Work[Ranked]:
        rows, scores = [NO_ROWS], [np.empty(0)]
        for factor, members in ((1.0, None), *self.by_factor.items()):
            yield Cost(SORT_SECONDS * len(self.boosted))
            part = selection.without(self.boosted) if members is None else selection.within(members)
            if part.allowed is None or len(part.allowed):
                yield Cost(scorer.cost(part))
                ranked = scorer.rank(part)
                plain = ranked.scores.astype(np.float64)
                rows.append(ranked.rows)
                # Either way a factor over 1 lifts, also where a score is negative.
                scores.append(plain + math.log(factor) if scorer.gives_logits else plain * factor ** np.sign(plain))
        return best(np.concatenate(rows), np.concatenate(scores), selection.size)

    def arrange(self, scorer: Scorer, selection: Selection) -> Work[Arranged]:
        """Fill the slots in order, so that a longer list begins with the shorter."""
        if not self.caps and not self.promotions:
            rows, scores = yield from self.boosted_best(scorer, selection)
            return Arranged(rows, scores.astype(np.float64))
        filling = _Filling(self, scorer)
        regular = _Queue(selection)
        kept = [_Queue(selection.within(rows)) for _, rows in self.promotions]
        counts, promoted = [0] * len(kept), set()
        for slot in range(1, selection.size + 1):
            due = [queue for at, queue in enumerate(kept) if self.promotions[at][0].is_due(slot, counts[at])]
            for queue in (*due, regular):
                if (row := (yield from filling.take(queue))) is not None:
                    break
            if row is None:
                break
            if queue is not regular:
                promoted.add(row)
            counts = [count + each.selection.allows(row) for count, each in zip(counts, kept, strict=True)]
        taken = filling.taken
        return Arranged(np.array(list(taken), np.int32), np.array(list(taken.values())), frozenset(promoted))


class _Queue:
    """The best rows of a selection that are not yet looked at, the best last."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.waiting: list[tuple[int, float]] = []
        self.fetched = 0
        self.is_exhausted = False


class _Filling:
    def __init__(self, rules: Rules, scorer: Scorer) -> None:
        self.rules, self.scorer = rules, scorer
        self.taken: dict[int, float] = {}
        self.counts: list[Counter[Hashable]] = [Counter() for _ in rules.caps]
        self.newly_full: list[list[Hashable]] = [[] for _ in rules.caps]
        self.capped = NO_ROWS

    def take(self, queue: _Queue) -> Work[int | None]:
        """List the best row of `queue` that the caps admit, if there is one."""
        while queue.waiting or not queue.is_exhausted:
            if not queue.waiting:
                yield from self._refill(queue)
                continue
            yield _ADMISSION
            row, score = queue.waiting.pop()
            if row not in self.taken and self._admit(row):
                self.taken[row] = score
                return row
        return None

    def _admit(self, row: int) -> bool:
        tallies = [(cap, self.counts[at], cap.groups(row)) for at, cap in enumerate(self.rules.caps)]
        if any(counts[group] >= cap.most for cap, counts, groups in tallies for group in groups):
            return False
        for (cap, counts, groups), full in zip(tallies, self.newly_full, strict=True):
            counts.update(groups)
            full += [group for group in groups if counts[group] == cap.most]
        return True

    def _refill(self, queue: _Queue) -> Work[None]:
        for cap, full in zip(self.rules.caps, self.newly_full, strict=True):
            if full:
                yield Cost(SCAN_SECONDS * self.rules.row_count + _ADMISSION.step * len(full))
                self.capped = union(self.capped, *cap.members(full))
                full.clear()
        # The sizes do not depend on the list's length, so pages agree even where the search is approximate.
        queue.fetched = min(max(4 * queue.fetched, _FIRST_FETCHED), _MOST_FETCHED)
        rest = queue.selection.without(self.capped, np.array(list(self.taken), np.int32))
        rows, scores = yield from self.rules.boosted_best(self.scorer, rest._replace(size=queue.fetched))
        queue.waiting = list(zip(rows[::-1].tolist(), scores[::-1].tolist(), strict=True))
        queue.is_exhausted = len(rows) < queue.fetched
