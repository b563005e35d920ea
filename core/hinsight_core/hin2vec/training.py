"""Train HIN2Vec: find a start, then descend on samples from random walks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from hinsight_core.arrays import Floats, Ints, Longs
from hinsight_core.compiled import map_in_threads
from hinsight_core.content.mapping import fit_content_map
from hinsight_core.errors import TrainingFailed
from hinsight_core.graph.graph import Graph
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.descent import Learner, Rule
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.hin2vec.network import Network, build_network
from hinsight_core.hin2vec.paths import PathTable, frequent_paths, given_paths
from hinsight_core.hin2vec.popularity import popularity_shares
from hinsight_core.hin2vec.sampling import Sampler, Walker
from hinsight_core.hin2vec.spectrum import spectral_start
from hinsight_core.intrinsics.simd import aligned_rows
from hinsight_core.matrix import lengths_of
from hinsight_core.progress import Progress, Training, between

_STAGE = "node vectors"
_START_SHARE = 0.3  # Of the progress.
_PIECE_NODES = 50_000
_TRIAL_STEPS = 65_536
_BATCH_WORK = 20_000_000  # Samples times their rows times dimensions: a few milliseconds.
_BATCHES_A_ROUND = 16
_FEWEST_BATCHES = 32  # The rate falls from batch to batch.
_LAST_RATE = 1e-3  # As a share of the first.
_OPEN_GATE = {"step": 1.0, "sigmoid": 2.0}
_CLOSED_GATE = -20.0
_LONGEST_VECTOR = 100.0


def train(graph: Graph, config: Hin2VecConfig, rng: np.random.Generator, threads: int) -> Training[Embedding]:
    """`graph` has no patch."""
    yield Progress(_STAGE, 0)
    config.check(graph.schema)
    given = config.given_metapaths(graph.schema)
    hops = {number for path in given for hop in path.hops for number in (hop.number, hop.reverse)}
    network = build_network(graph, hops or graph.schema.hops, config.damp_weights)
    if not len(network.edges):
        vectors = np.zeros((len(network.degrees), config.dimensions), np.float32)
        no_paths = np.ones((1, config.learned_dimensions), np.float32), np.zeros(1, np.int64)
        return _embedding(graph, network, config, vectors, (), *no_paths)

    # The threads here each call BLAS on their own rows.
    with threadpool_limits(1, "blas"):
        vectors = yield from between(0, _START_SHARE, _first_vectors(network, config, rng, threads))
    descent = Descent(graph, network, config, rng)
    path_vectors = _first_path_vectors(descent.table, config, rng)
    counts = yield from between(_START_SHARE, 1, descent.run(vectors, path_vectors, threads))
    return _embedding(graph, network, config, vectors, descent.table.paths, path_vectors, counts)


def _first_vectors(network: Network, config: Hin2VecConfig, rng: np.random.Generator, threads: int) -> Training[Floats]:
    """Padded rows: one for each node, and with separate matrices as many again."""
    count, dimensions = len(network.degrees), config.learned_dimensions
    copies = 2 if config.matrices == "separate" else 1
    if config.start == "spectral":
        spectral = yield from spectral_start(network, dimensions, rng, threads)
        if copies == 1:
            return spectral
        vectors = aligned_rows(2 * count, dimensions)
        vectors[:count] = vectors[count:] = spectral
        return vectors

    vectors = aligned_rows(copies * count, dimensions)
    for copy, matrix in enumerate(np.split(vectors[:, :dimensions], copies)):
        for begin in range(0, count, _PIECE_NODES):
            nodes = slice(begin, begin + _PIECE_NODES)
            noise = (rng.random(matrix[nodes].shape, np.float32) - 0.5) / dimensions
            matrix[nodes] = noise * (network.degrees[nodes, None] > 0)
            yield Progress(_STAGE, (copy + begin / count) / copies)
    return vectors


def _first_path_vectors(table: PathTable, config: Hin2VecConfig, rng: np.random.Generator) -> Floats:
    shape = len(table.paths) + 1, config.learned_dimensions
    if config.steady_gates:
        return np.full(shape, _OPEN_GATE[config.gate], np.float32)
    return rng.random(shape, np.float32) / np.float32(config.dimensions)


class Descent:
    """Random walks, and the steps that their samples cause."""

    def __init__(self, graph: Graph, network: Network, config: Hin2VecConfig, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        linked = np.flatnonzero(network.degrees).astype(np.int32)
        # From a spectral start, walks begin at a random edge, so a node moves as far as its evidence warrants. From a
        # random one every node has all to learn.
        self._origins = network.edges[:, 1] if config.start == "spectral" else linked
        size = len(linked), -(-len(network.edges) // 2)
        self._walk_count, self._first_rate = config.walk_count(*size), config.first_rate(*size)
        self._walker = Walker(network)
        hop_count = len(network.typical_weights)
        if given := config.given_metapaths(graph.schema):
            self.table = given_paths([path.numbers for path in given], hop_count)
        else:
            steps = min(config.walk_length, 64)
            trial = self._walker.walk(self._draw_origins(_TRIAL_STEPS // steps), steps, rng)
            self.table = frequent_paths(trial.hops, config.max_hops, hop_count)
        self._sampler = Sampler(network, graph.schema, self.table, config)

    def run(self, vectors: Floats, path_vectors: Floats, threads: int) -> Training[Longs]:
        """Improve both matrices in place, and return the positive samples of each gate."""
        counts = np.zeros(len(path_vectors), np.int64)
        batches = self._batches(vectors.shape[1])
        rngs = self._rng.spawn(threads)
        while this_round := list(islice(batches, threads * _BATCHES_A_ROUND)):
            learners = [Learner(vectors, path_vectors, counts, Rule.of(self._config)) for _ in range(threads)]
            queue = iter(this_round)
            map_in_threads(partial(self._work, queue), zip(learners, rngs, strict=True), threads)
            # Each thread's change is weighed by its share of a gate's samples.
            round_counts = sum(learner.counts for learner in learners)
            path_vectors += sum(
                (learner.path_vectors - path_vectors) * (learner.counts / np.maximum(round_counts, 1))[:, None]
                for learner in learners
            )
            counts += round_counts
            _check_bounded(vectors[this_round[-1][1]])
            measured = sum(learner.loss_count for learner in learners)
            loss = sum(learner.loss_sum for learner in learners) / measured if measured else None
            yield Progress(_STAGE, this_round[-1][0], loss)
        return counts

    def _draw_origins(self, count: int) -> Ints:
        return self._origins[self._rng.integers(len(self._origins), size=count)]

    def _batches(self, width: int) -> Iterator[tuple[float, Ints]]:
        """The origins of each batch of walks, with the fraction of the training that is done before it."""
        config, whole = self._config, self._walk_count
        samples = config.walk_length * sum(config.sampled_shares[: self.table.longest])
        size = max(min(int(_BATCH_WORK / (samples * (config.negatives + 1) * width)), whole // _FEWEST_BATCHES), 4)
        for done in range(0, whole, size):
            yield done / whole, self._draw_origins(min(size, whole - done))

    def _work(self, queue: Iterator[tuple[float, Ints]], worker: tuple[Learner, np.random.Generator]) -> None:
        learner, rng = worker
        for done, origins in queue:
            samples = self._sampler.samples(self._walker.walk(origins, self._config.walk_length, rng), rng)
            learner.learn(samples, self._first_rate * max(1 - done, _LAST_RATE))


def _check_bounded(values: Floats) -> None:
    if not (np.abs(values) < _LONGEST_VECTOR).all():
        raise TrainingFailed(
            "HIN2Vec diverged: its vectors grew without bound. Lower hin2vec.learning_rate, or leave it out."
        )


def _embedding(
    graph: Graph,
    network: Network,
    config: Hin2VecConfig,
    padded: Floats,
    paths: tuple[tuple[int, ...], ...],
    path_vectors: Floats,
    path_counts: Longs,
) -> Embedding:
    count, bounds = len(network.degrees), network.first_node.tolist()
    spans = {name: (bounds[at], bounds[at + 1]) for at, name in enumerate(graph.schema.node_types)}
    missing = max(config.dimensions - padded.shape[1], 0)
    both = np.pad(padded, ((0, 0), (0, missing))) if missing else np.ascontiguousarray(padded[:, : config.dimensions])
    _check_bounded(lengths_of(both))
    if has_popularity := config.learned_dimensions < config.dimensions:
        path_vectors = np.pad(path_vectors, ((0, 0), (0, 1)), constant_values=_CLOSED_GATE)
        for name, span in spans.items():
            rows = slice(*span)
            hops = [hop for hop in graph.schema.hops_from[name] if network.typical_weights[hop.number]]
            shares = popularity_shares(graph, hops, network.degrees[rows], config.popularity)
            both[rows, -1] = lengths_of(both[rows]) * shares
    lengths = lengths_of(both[:count])
    by_type = {name: lengths[slice(*span)] for name, span in spans.items()}
    return Embedding(
        config=config,
        spans=spans,
        vectors=both[:count],
        lengths=lengths,
        typical_lengths={
            name: float(np.median(each[each > 0])) if each.any() else 1.0 for name, each in by_type.items()
        },
        typical_weights=network.typical_weights,
        paths=paths,
        path_vectors=path_vectors,
        path_counts=path_counts,
        end_vectors=both[count:] if len(both) > count else None,
        has_popularity=has_popularity,
        content=fit_content_map(graph, {name: both[slice(*span)] for name, span in spans.items()}),
    )
