"""Walks listed one by one: the slow, obvious maths that path counts are checked against."""

import numpy as np
from hypothesis import strategies as st

from hinsight_core.graph.metapath import MetaPath
from hinsight_core.prep.config import PrepConfig
from hinsight_core.prep.fitting import fit
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.progress import finish
from tests.graphs import patched, small_edges, small_graphs


def fitted(graph, **options):
    return PrepQueries(finish(fit(graph, PrepConfig(**options), np.random.default_rng(0), 1)), graph)


def listed_walks(graph, metapath, source):
    walks = [(source,)]
    for hop in metapath.hops:
        edges = graph.matrix(hop.number).toarray()
        walks = [(*walk, int(target)) for walk in walks for target in np.flatnonzero(edges[walk[-1]])]
    return walks


def count_matrix(graph, metapath):
    counts = np.zeros((len(graph.nodes[metapath.source_type]), len(graph.nodes[metapath.target_type])))
    for source in range(len(counts)):
        for walk in listed_walks(graph, metapath, source):
            counts[source, walk[-1]] += 1
    return counts


def two_way_counts(graph, metapath):
    """Counts as relevance reads them."""
    counts = count_matrix(graph, metapath)
    is_one_way = metapath.source_type == metapath.target_type and metapath != metapath.reversed(graph.schema)
    return counts + counts.T if is_one_way else counts


def all_pairs(graph, source_type, target_type):
    sizes = len(graph.nodes[source_type]), len(graph.nodes[target_type])
    return tuple(np.indices(sizes, np.int32).reshape(2, -1))


@st.composite
def changed_graphs(draw):
    """A small graph, often with fresh and deleted edges."""
    added, deleted = (draw(st.lists(small_edges(), max_size=6)) for _ in range(2))
    return patched(draw(small_graphs()), added, deleted, directed=["follows"])


@st.composite
def graphs_with_metapath(draw, most_hops=4):
    graph = draw(changed_graphs())
    hops = [draw(st.sampled_from(list(graph.schema.hops.values())))]
    for _ in range(draw(st.integers(0, most_hops - 1))):
        hops.append(draw(st.sampled_from(graph.schema.hops_from[hops[-1].target_type])))
    return graph, MetaPath(tuple(hops))
