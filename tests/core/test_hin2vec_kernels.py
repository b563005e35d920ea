"""The walks, samples, steps and start of HIN2Vec, each against slow and obvious maths."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from hinsight_core.hin2vec.config import MOST_METAPATHS, Hin2VecConfig
from hinsight_core.hin2vec.descent import STEADY_PACE, STEADY_PATIENCE, Learner, Rule
from hinsight_core.hin2vec.network import build_network
from hinsight_core.hin2vec.paths import SKIPPED, frequent_paths, given_paths
from hinsight_core.hin2vec.sampling import ANCHOR, PATH, TARGET, Sampler, Walker
from hinsight_core.hin2vec.spectrum import spectral_start
from hinsight_core.intrinsics.simd import aligned_rows
from hinsight_core.progress import finish
from tests.graphs import graph_of, planted_edges, small_graphs

SHOP = graph_of(planted_edges(users=24, items=12, per_user=3))

OPTIONS = [
    {},
    {"dimensions": 2},
    {"dimensions": 70},
    {"negatives": 1},
    {"negatives": 20},
    {"gate": "sigmoid"},
    {"steady_gates": False},
    {"gate": "sigmoid", "steady_gates": False},
    {"matrices": "separate"},
    {"matrices": "separate", "replace": "either"},
    {"negative_types": "any"},
    {"replace": "either"},
    {"filter_hops": 2},
    {"cycles": "keep"},
    {"offset": False},
    {"max_hops": 1},
    {"regularization": 0.5},
]


def network_of(graph, damped=True):
    return build_network(graph, graph.schema.hops, damped)


def edges_of(network):
    sources = np.repeat(np.arange(len(network.degrees)), np.diff(network.starts))
    return [(source, hop, target) for source, (hop, target) in zip(sources, network.edges.tolist(), strict=True)]


def sampled(graph, config, walks_per_node=2, paths=None):
    rng, network = np.random.default_rng(0), network_of(graph)
    walks = Walker(network).walk(np.repeat(np.flatnonzero(network.degrees), walks_per_node), 6, rng)
    hop_count = len(network.typical_weights)
    table = given_paths(paths, hop_count) if paths else frequent_paths(walks.hops, config.max_hops, hop_count)
    return network, walks, table, Sampler(network, graph.schema, table, config).samples(walks, rng)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_step_follows_the_gradient(options):
    config, rng, rate = Hin2VecConfig(**{"dimensions": 40} | options), np.random.default_rng(1), 0.1
    network, _, table, samples = sampled(SHOP, config)
    rule, size = Rule.of(config), config.dimensions
    for sample in rng.choice(samples, 30):
        vectors = aligned_rows(2 * len(network.degrees), size)
        vectors[:, :size] = rng.normal(0, 0.4, (len(vectors), size))
        weights = rng.normal(0.3, 1, (len(table.paths) + 1, size)).astype(np.float32)

        rows = sample[TARGET:][sample[TARGET:] != SKIPPED]
        x, ys, w = vectors[sample[ANCHOR], :size].astype(float), vectors[rows, :size], weights[sample[PATH]]
        gate = w > 0 if config.gate == "step" else expit(w)
        probabilities = expit(ys @ (x * gate) - config.offset * np.log(config.negatives))
        errors = (np.arange(len(rows)) == 0) - probabilities
        expected, expected_weights = vectors.astype(float), weights.astype(float)
        expected[sample[ANCHOR], :size] += rate * errors @ ys * gate
        np.add.at(expected[:, :size], rows, rate * np.outer(errors, x * gate))
        expected[sample[[ANCHOR]], :size] -= rate * config.regularization * gate * x
        expected[sample[[TARGET]], :size] -= rate * config.regularization * gate * ys[0]
        gate_rate = STEADY_PACE * size / (STEADY_PATIENCE + 900) if config.steady_gates else rate
        expected_weights[sample[PATH]] += gate_rate * errors @ ys * x * expit(w) * expit(-w)

        learner = Learner(vectors, weights, np.full(len(weights), 900 * rule.gate_stride), rule)
        learner.learn(sample[None], rate)
        # A row that comes twice in a sample is read again after its first change, which differs in the second order.
        tolerance = 1e-3 if len({*rows, sample[ANCHOR]}) > len(rows) else 0.1
        assert_allclose(vectors, expected, atol=tolerance)
        assert_allclose(learner.path_vectors, expected_weights, atol=tolerance * gate_rate / rate)
        if tolerance < 0.1:
            assert learner.loss_sum == pytest.approx(-np.log(1 - abs(errors)).sum(), abs=0.05)


@given(small_graphs())
def test_every_step_of_a_walk_is_a_real_edge(graph):
    network = network_of(graph)
    first = dict(zip(graph.nodes, network.first_node, strict=False))
    real = {
        (first[hop.source_type] + source, number, first[hop.target_type] + target)
        for number, hop in graph.schema.hops.items()
        for source, target in zip(*graph.matrix(number).nonzero(), strict=True)
    }
    assert edges_of(network) == sorted(real)
    assume(real)
    nodes, hops = Walker(network).walk(np.flatnonzero(network.degrees), 20, np.random.default_rng(0))
    assert set(zip(nodes[:-1].ravel(), hops.ravel(), nodes[1:].ravel(), strict=True)) <= real


@pytest.mark.parametrize(
    ("weights", "damped", "shares"),
    [
        ([1, 2, 3, 10], False, [1, 2, 3, 10]),
        ([1, 4, 16], True, np.log1p([0.25, 1, 4])),
        ([7, 7, 7], True, [1, 1, 1]),
    ],
)
def test_edges_are_walked_in_proportion_to_their_strength(weights, damped, shares):
    network = network_of(graph_of([("a:0", "to", f"b:{at}", weight) for at, weight in enumerate(weights)]), damped)
    ends = Walker(network).walk(np.zeros(100_000, np.int32), 1, np.random.default_rng(0)).nodes[1]
    assert_allclose(np.bincount(ends)[1:] / len(ends), shares / np.sum(shares), atol=0.005)


def test_weights_compare_only_within_an_edge_type():
    network = network_of(graph_of([("a:0", "paid", "b:0", 1e9), ("a:0", "liked", "b:1", 0.001)]))
    assert_allclose(network.strengths, 1)


@given(small_graphs(), st.sampled_from(["drop", "keep_returns", "keep"]), st.integers(1, 4), st.booleans())
def test_positives_are_the_stretches_of_the_walks(graph, cycles, max_hops, is_given):
    assume(len(network_of(graph).edges))
    config = Hin2VecConfig(cycles=cycles, max_hops=max_hops, path_shares=[1])
    wanted = sampled(graph, config)[2].paths[::3] if is_given else None
    _, (nodes, hops), table, samples = sampled(graph, config, paths=wanted)
    stretches = Counter(
        (tuple(hops[begin:end, walk]), nodes[begin, walk], nodes[end, walk])
        for walk in range(nodes.shape[1])
        for begin in range(len(hops))
        for end in range(begin + 1, min(begin + max_hops, len(hops)) + 1)
        for checked in [nodes[begin + (cycles != "drop") : end + 1, walk]]
        if cycles == "keep" or len(set(checked)) == len(checked)
        if not wanted or tuple(hops[begin:end, walk]) in wanted
    )
    assert Counter((table.paths[path], x, y) for path, x, y in samples[:, : TARGET + 1]) == stretches


def test_paths_are_sampled_in_the_shares_of_their_lengths():
    _, walks, table, samples = sampled(SHOP, Hin2VecConfig(cycles="keep", path_shares=[0.25, 0.5, 0.1]), 1000)
    counts = np.bincount(np.array([len(path) for path in table.paths])[samples[:, PATH]])[1:]
    assert_allclose(counts / [walks.hops[reach:].size for reach in range(4)], [0.5, 1, 0.2, 0.2], rtol=0.1)


@pytest.mark.parametrize("power", [0, 0.75])
@pytest.mark.parametrize("negative_types", ["same", "any"])
def test_negatives_are_drawn_by_degree_from_the_right_types(negative_types, power):
    config = Hin2VecConfig(negative_types=negative_types, negative_power=power)
    network, _, _, samples = sampled(SHOP, config, walks_per_node=600)
    items = np.arange(*network.first_node[1:3])
    samples = samples[np.isin(samples[:, TARGET], items)]
    negatives = samples[:, TARGET + 1 :]
    assert not ((negatives == samples[:, [ANCHOR]]) | (negatives == samples[:, [TARGET]])).any()
    chances = network.degrees**power * (np.isin(np.arange(len(network.degrees)), items) | (negative_types == "any"))
    counts = np.bincount(negatives[negatives != SKIPPED], minlength=len(chances))
    assert_allclose(counts / counts.sum(), chances / chances.sum(), rtol=0.2)


@pytest.mark.parametrize("replace", ["y", "either"])
@pytest.mark.parametrize("filter_hops", [0, 1, 2])
def test_the_filter_drops_just_the_negatives_that_the_metapath_joins(filter_hops, replace):
    options = {"matrices": "separate", "replace": replace, "path_shares": [1]}
    network, _, table, unfiltered = sampled(SHOP, Hin2VecConfig(**options))
    count = len(network.degrees)
    steps = np.zeros((len(network.typical_weights), count, count))
    for source, hop, target in edges_of(network):
        steps[hop, source, target] = 1
    expected = unfiltered.copy()
    for sample in expected:
        path = table.paths[sample[PATH]]
        joined = np.linalg.multi_dot([np.eye(count), *steps[list(path)]])
        joined = joined.T if sample[ANCHOR] >= count else joined
        assert joined[sample[ANCHOR] % count, sample[TARGET] % count]
        assert (sample[ANCHOR] >= count) != (sample[TARGET] >= count)
        if len(path) <= filter_hops:
            sample[TARGET + 1 :][joined[sample[ANCHOR] % count, sample[TARGET + 1 :] % count] > 0] = SKIPPED
    assert np.mean(unfiltered[:, ANCHOR] >= count) == pytest.approx(0.5 * (replace == "either"), abs=0.05)
    assert (sampled(SHOP, Hin2VecConfig(filter_hops=filter_hops, **options))[3] == expected).all()


def test_metapaths_past_the_cap_share_a_gate():
    hops = np.random.default_rng(0).integers(400, size=(32, 500)).astype(np.int32)
    hops[:, :50], hops[:, 50:100] = np.tile([[1], [11]], (16, 1)), 7
    table = frequent_paths(hops, 4, 400)

    def gate(*path):
        state = 0
        for hop in path:
            state = table.trie[state, hop]
        return table.gates[state]

    assert len(table.paths) == MOST_METAPATHS
    assert [gate(*path) for path in table.paths] == list(range(MOST_METAPATHS))
    assert len({gate(1, 11), gate(11, 1), gate(7, 7, 7, 7), MOST_METAPATHS}) == 4
    assert gate(3, 2, 1, 0) == MOST_METAPATHS


def test_the_start_separates_groups_despite_many_small_components():
    pairs = [(f"user:x{at}", "bought", f"item:x{at}") for at in range(200)]
    graph = graph_of(planted_edges() + pairs)
    network = network_of(graph)
    vectors = finish(spectral_start(network, 4, np.random.default_rng(0), 1))
    users = vectors[[network.first_node[2] + graph.node(f"user:{at}").row for at in range(120)]]
    users /= np.linalg.norm(users, axis=1, keepdims=True)
    is_same = np.subtract.outer(np.arange(120), np.arange(120)) % 4 == 0
    assert (users @ users.T)[is_same].mean() > 0.6 > 0 > (users @ users.T)[~is_same].mean()
