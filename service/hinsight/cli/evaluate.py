"""`hinsight evaluate`: the HIN2Vec paper's two evaluations on a file of your own. No service is needed."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qs

import typer

if TYPE_CHECKING:
    from hinsight.local import LocalGraph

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
    training = _training(options, [labels, *(ignored or ())], seed, threads)
    scores = _read(file, params).fit(**training, prep=None, links=None).classify(labels, node_type)
    table = """{nodes:,} nodes, {labels} labels
micro-F1        {micro_f1:.3f}
weighted F1     {weighted_f1:.3f}
macro-F1        {macro_f1:.3f}
top-k micro-F1  {top_k_micro_f1:.3f}"""
    typer.echo(json.dumps(scores) if as_json else table.format_map(scores))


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
    training = _training(options, ignored or [], seed, threads)
    scores = _read(file, params).evaluate_links(edge_type, k=k, **training)
    lines = [
        "{hidden_edges:,} hidden edges from {sources:,} {source_type} to {target_type}".format_map(scores),
        f"{'function':16}{'MAP':7}recall@{k}",
        *(f"{name:16}{each['map']:<7.3f}{each['recall']:.3f}" for name, each in scores["functions"].items()),
    ]
    typer.echo(json.dumps(scores) if as_json else "\n".join(lines))


def _read(file: Path, params: str) -> "LocalGraph":
    from hinsight.local import LocalGraph

    graph = LocalGraph()
    options: dict[str, Any] = parse_qs(params.removeprefix("?"), keep_blank_values=True)
    graph.upload(file, **options)
    return graph


def _training(options: str, ignored: list[str], seed: int, threads: int | None) -> dict[str, Any]:
    try:
        hin2vec = json.loads(options)
    except ValueError as error:
        raise typer.BadParameter(f"Invalid JSON: {error}.", param_hint="--hin2vec") from None
    return {"hin2vec": hin2vec, "ignore_edge_types": ignored, "seed": seed, "threads": threads}
