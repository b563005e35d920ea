"""What a signal is: one kind of evidence for a link, which fits itself, nominates candidates and names its features."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.model import PrepModel
from hinsight_core.ranking.query import Query


class Feature(NamedTuple):
    """A number for each candidate, which is 0 where the signal knows nothing of it."""

    group: str  # What an explanation lists it under: the signal's name, unless it has several parts.
    name: str
    prior: float = 0.0  # Its weight where there are too few links to learn one, and where learning starts.
    is_fixed: bool = False  # Whether it keeps that weight, as what it means must not depend on the data.
    is_general: bool = False  # Whether it is a fixed trait of a target, the same for every query node.

    @property
    def key(self) -> str:
        return f"{self.group}/{self.name}"


class Inputs(NamedTuple):
    """What signals are fitted to."""

    graph: Graph
    hops: Sequence[Hop]  # The one or two ways across one relation.
    vectors: NodeVectors | None
    prep: PrepModel | None
    span: int  # The microseconds that the relation's events cover, or 0 if its order says nothing.
    giveaways: frozenset[MetaPath]  # Those that restate a link, and so cannot be learned from.
    fitted: Mapping[str, Mapping[int, "Signal"]]  # By name and hop: the signals that come earlier in the list.
    rng: np.random.Generator
    threads: int


class Ballot(NamedTuple):
    """The rows with the most votes of all signals are scored first. A signal's best row gets about 1."""

    rows: Ints  # They may repeat.
    votes: Floats
    seats: Ints = NO_ROWS  # Scored first whatever the others say, so that what one signal alone knows can win.


class Evidence(NamedTuple):
    """What a signal makes of one query. Its functions may be called from another thread, so they keep no scratch."""

    # Fill in (features, rows), which starts as zeros. A row's features do not depend on the other rows.
    compute: Callable[[Ints, Floats], object]
    nominate: Callable[[int], Ballot] | None = None  # Given how many candidates are wanted.
    context: Sequence[float] = ()  # A number for each of the signal's `contexts`.
    # (links, rows): roughly how much each of some of the node's links speaks for each row.
    support: Callable[[Ints, Ints], Floats] | None = None
    describe: Callable[[int], str | None] | None = None  # A sentence for a row, where the data supports one.
    vector: Floats | None = None  # For later signals to build on.


class Signal(Protocol):
    """A frozen dataclass with its `stored` names."""

    name: ClassVar[str]

    @property
    def features(self) -> Sequence[Feature]: ...

    @property
    def contexts(self) -> Sequence[str]:
        """Names of the numbers that describe the query, and tell the scorer which features to trust."""

    @property
    def labels(self) -> Mapping[str, str]:
        """Plain words for each group of its features."""

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> Mapping[int, Self]:
        """By hop, leaving out any that it has nothing to say about. `earlier` is the validation fit, if any."""

    def read(self, query: Query) -> Evidence: ...


@runtime_checkable
class Preparing(Protocol):
    """A signal that has work to do on fresh writes, which must not fall to the first query."""

    def prepare(self, graph: Graph) -> None: ...
