"""PathCount, PathSim and JoinSim, and the Mean and SD weights that add them up over meta-paths."""

from collections.abc import Sequence

import numpy as np

from hinsight_core.arrays import Doubles
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.walking import UNLIMITED
from hinsight_core.prep.counts import Budget, Cycles, is_round_trip
from hinsight_core.prep.sampling import Sample


def normalised(measure: str, counts: Doubles, source_cycles: Doubles, target_cycles: Doubles) -> Doubles:
    """PathSim or JoinSim. A node with any walk of a round trip has a cycle, so only 0 / 0 needs care."""
    scale = (source_cycles + target_cycles) / 2 if measure == "pathsim" else np.sqrt(source_cycles * target_cycles)
    return counts / np.maximum(scale, 1)


def weights_from(mean: Doubles, mean_square: Doubles) -> dict[str, Doubles]:
    """1 / mean and 1 / SD. A measure that is the same for every pair has its mean in place of its SD."""
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    scales = {"mean": mean, "sd": np.where(deviation > 1e-6 * mean, deviation, mean)}
    return {name: np.divide(1, scale, out=np.zeros(len(scale)), where=scale > 0) for name, scale in scales.items()}


def baseline_weights(graph: Graph, metapaths: Sequence[MetaPath], sample: Sample) -> dict[str, dict[str, Doubles]]:
    """The weights of each measure, from its moments over all pairs, the unconnected ones included."""
    sources, targets = (len(graph.nodes[name]) for name in (metapaths[0].source_type, metapaths[0].target_type))
    pairs = sources * (sources - 1) / 2 if metapaths[0].source_type == metapaths[0].target_type else sources * targets
    shares = sample.weights / max(pairs, sample.weights.sum())
    values = {"pathcount": sample.counts} | {name: np.zeros_like(sample.counts) for name in ("pathsim", "joinsim")}
    for column, metapath in enumerate(metapaths):
        if is_round_trip(graph.schema, metapath):
            cycles = Cycles(graph, metapath)
            ends = [cycles.of(rows, Budget(UNLIMITED)) for rows in (sample.sources, sample.targets)]
            for measure in ("pathsim", "joinsim"):
                values[measure][:, column] = normalised(measure, sample.counts[:, column], *ends)
    return {measure: weights_from(shares @ each, shares @ each**2) for measure, each in values.items()}
