"""Generated requests against the OpenAPI document: no server error, and no reply off its schema."""

import os

import pytest
import schemathesis
from hypothesis import given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.graphs import planted_edges
from tests.services import GraphApi

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = int(os.environ.get("CONTRACT_EXAMPLES", 5))
NODES = ["user:1", "item:2", "item:6", "brand:1", "user:3"]


@pytest.fixture(scope="module")
def target(service_url):
    api = GraphApi(service_url)
    api.upload(planted_edges(users=20, items=12))
    return api, api.train()["id"]


def aim_at_real_nodes(values):
    """Random text names no node, and would never get past a 404."""
    for name in values.keys() & {"node", "source", "target"}:
        if isinstance(values[name], str) and len(values[name]) % 4 != 3:
            values[name] = NODES[len(values[name]) % len(NODES)]
    if isinstance(values.get("nodes"), list):
        values["nodes"] += NODES[1:3]


@pytest.mark.parametrize("mode", GenerationMode)
def test_replies_follow_the_document(service_url, target, mode):
    document = schemathesis.openapi.from_url(f"{service_url}/openapi.json")
    operations = [found.ok() for found in document.get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        if mode == GenerationMode.POSITIVE or operation.path_parameters:
            check = given(case=operation.as_strategy(generation_mode=mode))(lambda case: check_case(case, *target))
            settings(max_examples=EXAMPLES)(check)()


def check_case(case, api, model_id):
    only_reads = case.method == "GET" or case.operation.tags == ["Queries"]
    if "graph" in (case.path_parameters or {}):
        case.path_parameters["graph"] = api.name if only_reads else f"{api.name}-written"
    if only_reads and "model_id" in (case.path_parameters or {}):
        case.path_parameters["model_id"] = model_id
    for values in (case.query, case.body):
        if isinstance(values, dict):
            values.pop("wait", None)
            aim_at_real_nodes(values)
    response = case.call()
    if response.status_code == 202 and case.path.endswith("/models"):
        api.http.delete(f"/v1/graphs/{api.name}-written/models/{response.json()['id']}")
    case.validate_response(response, checks=CHECKS)
