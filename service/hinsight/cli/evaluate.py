"""`hinsight evaluate`: the HIN2Vec paper's two evaluations on a file of your own. No service is needed."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar, get_origin
from urllib.parse import parse_qs

import typer

from hinsight_core.errors import InvalidInput
from hinsight_core.progress import Training, finish

if TYPE_CHECKING:
    from pydantic import ValidationError

    from hinsight_core.graph.graph import Graph
    from hinsight_core.hin2vec.config import Hin2VecConfig

Result = TypeVar("Result")

app = typer.Typer(name="evaluate", help="Measure the quality of HIN2Vec vectors on a file.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Edges, in any format that can be uploaded.")]
Params = Annotated[str, typer.Option(help="Upload parameters as a query string, such as 'directed=cites'.")]
Options = Annotated[str, typer.Option("--hin2vec", help="""HIN2Vec options as JSON, such as '{"dimensions": 64}'.""")]
Ignored = Annotated[list[str] | None, typer.Option("--ignore", help="An edge type not to learn from. Repeatable.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the split, the training and the folds.")]
Threads = Annotated[int | None, typer.Option(min=1, max=256, help="By default, one for each core.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


@app.command()
def classify(
    file: File,
    labels: Annotated[str, typer.Option(help="The edge type that links nodes to their labels. It is not trained on.")],
    node_type: Annotated[
        str | None, typer.Option(help="The labelled type. By default, the end with more nodes.")
    ] = None,
    params: Params = "",
    options: Options = "{}",
    ignored: Ignored = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Predict each node's labels from its vector, with a linear SVM and five folds."""
    from hinsight.machine import usable_cores
    from hinsight_core.evaluation.classification import evaluate_classification

    config = _config(options)
    graph = read_graph(file, params, set(ignored or ()) - {labels})
    scores = _run(evaluate_classification(graph, labels, node_type, config, seed, threads or usable_cores()))
    lines = [
        f"{scores.nodes:,} nodes, {scores.labels} labels",
        f"micro-F1        {scores.micro_f1:.3f}",
        f"weighted F1     {scores.weighted_f1:.3f}",
        f"macro-F1        {scores.macro_f1:.3f}",
        f"top-k micro-F1  {scores.top_k_micro_f1:.3f}",
    ]
    typer.echo(json.dumps(asdict(scores)) if as_json else "\n".join(lines))


@app.command()
def links(
    file: File,
    edge_type: Annotated[str, typer.Option(help="The edge type to hide a fifth of, and predict.")],
    k: Annotated[int, typer.Option("-k", min=1, help="Recall counts this many places.")] = 100,
    params: Params = "",
    options: Options = "{}",
    ignored: Ignored = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Predict hidden edges from four functions of two nodes' vectors, with a linear SVM and five folds."""
    from hinsight.machine import usable_cores
    from hinsight_core.evaluation.links import evaluate_links

    config = _config(options)
    graph = read_graph(file, params, set(ignored or ()))
    scores = _run(evaluate_links(graph, edge_type, config, k, seed, threads or usable_cores()))
    lines = [
        f"{scores.hidden_edges:,} hidden edges from {scores.sources:,} {scores.source_type} to {scores.target_type}",
        f"{'function':16}{'MAP':7}recall@{k}",
        *(f"{name:16}{each.map:<7.3f}{each.recall:.3f}" for name, each in scores.functions.items()),
    ]
    typer.echo(json.dumps(asdict(scores)) if as_json else "\n".join(lines))


def read_graph(file: Path, params: str, ignored: set[str]) -> "Graph":
    from pydantic import ValidationError

    from hinsight.formats.edges import read_edges
    from hinsight.formats.limits import Limits
    from hinsight.formats.options import EdgeOptions
    from hinsight_core.graph.building import build_graph
    from hinsight_core.graph.schema import Schema

    lists = {name for name, field in EdgeOptions.model_fields.items() if get_origin(field.annotation) is list}
    given = parse_qs(params.removeprefix("?"), keep_blank_values=True)
    try:
        options = EdgeOptions.model_validate({key: each if key in lists else each[-1] for key, each in given.items()})
    except ValidationError as error:
        raise _refusal("--params", error) from None
    with file.open("rb") as body:
        upload = read_edges(body, options, Schema(), Limits())
    graph = build_graph(upload.schema, upload.changes)
    for edge_type in ignored:
        graph.schema.check_edge_type(edge_type)
    return graph.without(ignored)


def _config(options: str) -> "Hin2VecConfig":
    from pydantic import ValidationError

    from hinsight_core.hin2vec.config import Hin2VecConfig

    try:
        return Hin2VecConfig.model_validate_json(options)
    except ValidationError as error:
        raise _refusal("--hin2vec", error) from None


def _refusal(flag: str, error: "ValidationError") -> InvalidInput:
    problems = (": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
    return InvalidInput(f"Cannot use {flag}. {'; '.join(problems)}.")


def _run(evaluation: Training[Result]) -> Result:
    from hinsight.cli.showing import aside

    with aside.status("Training") as status:
        return finish(evaluation, lambda step: status.update(f"{step.fraction:4.0%} {step.stage}"))
