"""The commands that train models and manage them."""

import json
from typing import Annotated, Any

import typer

from hinsight.cli.options import Call, GraphName, Options, option, takes

app = typer.Typer()

ModelId = Annotated[str, typer.Argument(help="The model's id, as `hinsight status GRAPH` lists it.")]

_TRAINING = {
    "dimensions": option(int, "The length of each vector."),
    "metapaths": option(
        list[str], "A meta-path for relevance, in place of those found. Repeat for more.", "--metapath"
    ),
    "edge_types": option(list[str], "Rank links only for such edge types.", "--edge-type"),
    "ignore_edge_types": option(list[str], "Do not learn from this edge type.", "--ignore-edge-type"),
    "seed": option(int, "With --threads 1, the same seed gives the same model."),
    "threads": option(int, "The most cores to use."),
    "activate": option(bool, "Whether the model goes live when it is ready, as it does by default."),
    "config": option(str, "The whole request as JSON, such as '{\"prep\": null}'. Other options are laid over it."),
}
_PART_OF = {"dimensions": "hin2vec", "metapaths": "prep", "edge_types": "links"}


def _training_request(given: Options) -> Options:
    try:
        request = json.loads(given.pop("config", "{}"))
        if not isinstance(request, dict):
            raise TypeError("it is not an object")
        for name, value in given.items():
            part = _PART_OF.get(name)
            request |= {part: {**(request.get(part) or {}), name: value}} if part else {name: value}
    except (ValueError, TypeError) as error:
        raise typer.BadParameter(f"give a JSON object: {error}.", param_hint="--config") from None
    return request


def _watch(call: Call, graph: str, model_id: str) -> Any:
    from hinsight.client.progress import model_bar

    try:
        with model_bar() as progress:
            return call.client.graph(graph).models.wait(model_id, progress=progress)
    except KeyboardInterrupt:
        typer.echo(f"The training goes on. To stop it: hinsight cancel {graph} {model_id}", err=True)
        raise


@app.command()
@takes(_TRAINING)
def train(
    graph: GraphName,
    wait: Annotated[bool, typer.Option(help="Whether to wait until the model is ready.")] = True,
    **options: Any,
) -> None:
    """Train a model.

    Without options, it repeats the live model's request, or else uses defaults that need no tuning.
    """
    from hinsight.cli import showing

    with Call(options) as call:
        model = call.client.graph(graph).models.queue(**_training_request(call.given))
        call.print(_watch(call, graph, model["id"]) if wait else model, showing.show_model)


@app.command()
@takes()
def status(
    graph: Annotated[str | None, typer.Argument(help="Without it, every graph is listed.")] = None,
    model: Annotated[str | None, typer.Argument(help="One of its models.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for MODEL, or else the newest, to be ready.")] = False,
    **options: Any,
) -> None:
    """Show the graphs, one graph with its models, or one model."""
    from hinsight.cli import showing

    with Call(options) as call:
        if graph is None:
            call.print(call.client.graphs(), showing.show_graphs)
            return
        asked = call.client.graph(graph)
        if model is not None:
            call.print(_watch(call, graph, model) if wait else asked.models.get(model), showing.show_model)
            return
        if wait and (models := asked.models.all()):
            _watch(call, graph, models[0]["id"])
        call.print({**asked.info(), "models": asked.models.all()}, showing.show_graph_and_models)


@app.command()
@takes()
def activate(graph: GraphName, model: ModelId, **options: Any) -> None:
    """Make a model live, or roll back to it."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).models.activate(model), showing.show_model)


@app.command()
@takes()
def cancel(graph: GraphName, model: ModelId, **options: Any) -> None:
    """Stop a training."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).models.cancel(model), showing.show_model)
