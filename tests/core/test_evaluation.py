import json

import numpy as np
import pytest
from typer.testing import CliRunner

from hinsight import ServiceError
from hinsight.cli.evaluate import app
from hinsight_core.evaluation.classification import classify
from hinsight_core.evaluation.links import hide_edges
from hinsight_core.progress import finish
from tests.graphs import graph_of, planted_edges

RANDOM = np.random.default_rng(0)
EDGES = [
    *planted_edges(),
    *((f"user:{user}", "member", f"club:{user % 4}") for user in range(120)),
    *((f"user:{user}", "born", f"season:{RANDOM.integers(4)}") for user in range(120)),
    *((f"user:{user}", "saw", f"ad:{ad}") for user, ad in RANDOM.integers(100, size=(600, 2))),
    ("user:1", "owns", "shop:1"),
]


@pytest.fixture
def evaluate(tmp_path):
    path = tmp_path / "edges.csv"
    rows = [f"{source.replace(':', ',')},{name},{target.replace(':', ',')}" for source, name, target in EDGES]
    path.write_text("\n".join(["source_type,source,edge_type,target_type,target", *rows]))

    def run(command, *flags):
        defaults = ["--hin2vec", '{"dimensions": 8}', "--threads", "1", "--params", "mutual=friend"]
        return CliRunner().invoke(app, [command, str(path), *defaults, *flags], catch_exceptions=False).stdout

    return run


def test_labels_that_the_graph_explains_are_predicted(evaluate):
    scores = json.loads(evaluate("classify", "--labels", "member", "--json"))
    assert (scores["nodes"], scores["labels"]) == (120, 4)
    assert scores["macro_f1"] > 0.9
    assert "120 nodes, 4 labels" in evaluate("classify", "--labels", "member")


def test_labels_are_left_out_of_training(evaluate):
    scores = json.loads(evaluate("classify", "--labels", "born", "--hin2vec", '{"dimensions": 64}', "--json"))
    assert scores["top_k_micro_f1"] < 0.4


def test_f1_scores_are_those_of_the_predictions():
    truth = np.arange(100)[:, None] % 10 < [5, 2]
    vectors = np.where(truth[:, :1], 1, -1).astype(np.float32)
    scores = finish(classify(vectors, truth, np.random.default_rng(0)))
    # The first label is always right, and the second is never predicted.
    assert (scores.micro_f1, scores.weighted_f1, scores.macro_f1) == pytest.approx((100 / 120, 5 / 7, 0.5))
    assert scores.top_k_micro_f1 == 1


def test_pair_functions_that_measure_closeness_find_hidden_edges(evaluate):
    scores = json.loads(evaluate("links", "--edge-type", "bought", "-k", "15", "--json"))["functions"]
    assert min(scores[name]["recall"] for name in ("hadamard", "absolute_minus")) > 0.7
    assert max(scores[name]["recall"] for name in ("average", "minus")) < 0.45
    assert scores["hadamard"]["map"] > 2 * scores["average"]["map"]
    assert "recall@100" in evaluate("links", "--edge-type", "friend", "--ignore", "saw")


def test_hidden_edges_are_left_out_of_training(evaluate):
    scores = json.loads(evaluate("links", "--edge-type", "saw", "-k", "10", "--hin2vec", "{}", "--json"))
    assert scores["functions"]["hadamard"]["recall"] < 0.25


def test_a_hidden_mutual_edge_is_gone_both_ways():
    graph = graph_of(EDGES)
    relation = graph.schema.find("friend", "user", "user")
    rest, hidden = hide_edges(graph, relation, np.random.default_rng(0))
    left = rest.matrix(2 * graph.schema.positions[relation.key]).toarray()
    assert len(hidden.sources) == len(graph.edges(relation).sources) - len(rest.edges(relation).sources) > 10
    assert not (left + left.T)[hidden.sources, hidden.targets].any()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["classify", "--labels", "genre"], "No edge type 'genre'; choose from born"),
        (["classify", "--labels", "member", "--node-type", "item"], "choose from club, user"),
        (["classify", "--labels", "owns"], "Choose another edge type"),
        (["links", "--edge-type", "owns"], "an edge type with more edges"),
        (["links", "--edge-type", "saw", "--ignore", "genre"], "No edge type 'genre'"),
        (["links", "--edge-type", "saw", "--hin2vec", '{"negatives": 0}'], "hin2vec.negatives"),
        (["links", "--edge-type", "saw", "--params", "colour=red"], "Unknown option 'colour'"),
    ],
)
def test_bad_arguments_are_explained(evaluate, arguments, complaint):
    with pytest.raises(ServiceError, match=complaint):
        evaluate(*arguments)


def test_options_that_are_not_json_are_explained(tmp_path):
    (tmp_path / "edges.csv").touch()
    result = CliRunner().invoke(app, ["links", str(tmp_path / "edges.csv"), "--edge-type", "saw", "--hin2vec", "{"])
    assert result.exit_code == 2 and "Invalid JSON" in result.stderr
