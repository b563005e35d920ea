"""List the meta-paths that a schema allows between two types."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop


def metapaths_between(
    hops: Iterable[Hop],
    source_type: str,
    target_type: str,
    lengths: Iterable[int],
    limit: int,
    avoiding: Collection[str] = (),
) -> list[MetaPath]:
    """The first `limit` meta-paths made of `hops`, by `lengths` and then in the order of `hops`.

    None passes through a type in `avoiding` between its ends. No dead end is tried, so the time grows with `limit` and
    the number of hops, however many meta-paths there are.
    """
    hops = list(hops)
    found = (_of_length(hops, source_type, target_type, length, avoiding) for length in lengths)
    return [MetaPath(each) for each in islice(chain.from_iterable(found), limit)]


def _of_length(
    hops: Sequence[Hop], source_type: str, target_type: str, length: int, avoiding: Collection[str]
) -> Iterator[tuple[Hop, ...]]:
    choices: list[Mapping[str, list[Hop]]] = []
    leading_on = {target_type}
    for _ in range(length):
        by_source = defaultdict(list)
        for hop in hops:
            if hop.target_type in leading_on:
                by_source[hop.source_type].append(hop)
        choices.insert(0, by_source)
        leading_on = set(by_source).difference(avoiding)
    return _onward(source_type, choices)


def _onward(here: str, choices: Sequence[Mapping[str, list[Hop]]]) -> Iterator[tuple[Hop, ...]]:
    if not choices:
        yield ()
        return
    for hop in choices[0].get(here, ()):
        for rest in _onward(hop.target_type, choices[1:]):
            yield hop, *rest
