"""The commands that train models and manage them."""

from typing import Annotated, Any

import typer

from hinsight.cli.options import Call, GraphName, Options, json_object, option, takes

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
    "defaults": option(bool, "Start from the defaults, and not from the live model's options.", "--defaults"),
    "config": option(Any, "Any options as JSON, such as '{\"prep\": null}'.", parser=json_object, metavar="<json>"),
}
_PART_OF = {"dimensions": "hin2vec", "metapaths": "prep", "edge_types": "links"}


def _training_request(given: Options) -> Options:
    request: Options = given.pop("config", {})
    for name, value in given.items():
        part = _PART_OF.get(name)
        if part and not isinstance(request.get(part) or {}, dict):
            raise typer.BadParameter(f"{part} must be a JSON object or null.", param_hint="--config")
        request |= {part: {**(request.get(part) or {}), name: value}} if part else {name: value}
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

    It keeps the live model's options, but for those that you give. The defaults need no tuning.
    """
    from hinsight.cli import showing_models

    with Call(options) as call:
        model = call.client.graph(graph).models.queue(**_training_request(call.given))
        call.print(_watch(call, graph, model["id"]) if wait else model, showing_models.show_model)


@app.command()
@takes()
def status(
    graph: Annotated[str | None, typer.Argument(help="Without it, every graph is listed.")] = None,
    model: Annotated[str | None, typer.Argument(help="One of its models.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for MODEL, or else the newest, to be ready.")] = False,
    **options: Any,
) -> None:
    """Show the graphs, one graph with its models, or one model."""
    from hinsight.cli import showing, showing_models

    with Call(options) as call:
        if graph is None:
            call.print(call.client.graphs(), showing.show_graphs)
            return
        asked = call.client.graph(graph)
        if model is not None:
            call.print(_watch(call, graph, model) if wait else asked.models.get(model), showing_models.show_model)
            return
        if wait and (models := asked.models.all()):
            _watch(call, graph, models[0]["id"])
        call.print({**asked.info(), "models": asked.models.all()}, showing_models.show_graph_and_models)


@app.command()
@takes({"events": option(int, "How many of the latest events to score. [default: 500]")})
def compare(
    graph: GraphName,
    models: Annotated[
        list[str] | None, typer.Argument(help="By default the live one and the other ready ones.")
    ] = None,
    **options: Any,
) -> None:
    """Show models side by side: the options in which they differ, and their scores on the same events."""
    from hinsight.cli import showing_models

    with Call(options) as call:
        stored = call.client.graph(graph).models
        comparison = stored.compare(*models or (), **call.given)
        call.print(comparison, lambda reply: showing_models.show_comparison(reply, stored.all()))


@app.command()
@takes()
def activate(graph: GraphName, model: ModelId, **options: Any) -> None:
    """Make a model live, or roll back to it."""
    from hinsight.cli import showing_models

    with Call(options) as call:
        call.print(call.client.graph(graph).models.activate(model), showing_models.show_model)


@app.command()
@takes()
def cancel(graph: GraphName, model: ModelId, **options: Any) -> None:
    """Stop a training."""
    from hinsight.cli import showing_models

    with Call(options) as call:
        call.print(call.client.graph(graph).models.cancel(model), showing_models.show_model)
