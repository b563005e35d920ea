import inspect

import pytest

from hinsight.api.edges import EdgeQuery
from hinsight.api.nodes import NameQuery
from hinsight.cli import data, exports, queries
from hinsight.client import options, uploads
from hinsight.serving import questions
from hinsight_core.model.request import TrainingRequest


@pytest.mark.parametrize(
    ("served", "typed", "command", "positional"),
    [
        (EdgeQuery, uploads.EdgeOptions, data.upload, set()),
        (NameQuery, uploads.NameOptions, data.names, set()),
        (questions.LinkExportBatch, options.LinkExportOptions, exports.export, set()),
        (questions.NeighborsBatch, options.NeighborOptions, queries.neighbors, {"nodes"}),
        (questions.LinksBatch, options.LinkOptions, queries.links, {"nodes", "history"}),
        (questions.RelatedBatch, options.RelatedOptions, queries.related, {"nodes"}),
        (questions.RelevanceQuestion, options.MeasureOptions, queries.relevance, {"source", "target", "explain"}),
    ],
)
def test_the_client_and_the_command_line_take_every_parameter(served, typed, command, positional):
    assert set(served.model_fields) == typed.__optional_keys__ | positional
    assert set(served.model_fields) - {"nodes"} <= set(inspect.signature(command).parameters)


def test_the_client_takes_every_part_of_a_training_request():
    assert {*TrainingRequest.model_fields, "defaults"} == options.TrainingOptions.__optional_keys__
