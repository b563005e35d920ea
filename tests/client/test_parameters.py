import inspect

import pytest

from hinsight.api.edges import EdgeQuery
from hinsight.api.nodes import NameQuery
from hinsight.api.rankings import LinkExportQuery
from hinsight.cli import data, queries
from hinsight.client import options, uploads
from hinsight.serving.questions import LinksQuestion, NeighborsQuestion, RelatedQuestion, RelevanceQuestion
from hinsight_core.model.request import TrainingRequest


@pytest.mark.parametrize(
    ("served", "typed", "command", "positional"),
    [
        (EdgeQuery, uploads.EdgeOptions, data.upload, set()),
        (NameQuery, uploads.NameOptions, data.names, set()),
        (LinkExportQuery, options.LinkExportOptions, data.export, set()),
        (NeighborsQuestion, options.NeighborOptions, queries.neighbors, {"node"}),
        (LinksQuestion, options.LinkOptions, queries.links, {"node"}),
        (RelatedQuestion, options.RelatedOptions, queries.related, {"node"}),
        (RelevanceQuestion, options.MeasureOptions, queries.relevance, {"source", "target", "explain"}),
    ],
)
def test_the_client_and_the_command_line_take_every_parameter(served, typed, command, positional):
    assert set(served.model_fields) == typed.__optional_keys__ | positional
    assert set(served.model_fields) <= set(inspect.signature(command).parameters)


def test_the_client_takes_every_part_of_a_training_request():
    assert set(TrainingRequest.model_fields) == options.TrainingOptions.__optional_keys__
