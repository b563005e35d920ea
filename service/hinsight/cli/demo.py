"""A tour: load a graph, train it, and show one query of each kind with the curl line that repeats it."""

import hashlib
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from hinsight.cli import shop
from hinsight.cli.showing import label, reference, say, show_graph, show_ranking, show_relevance
from hinsight.client import Client, Graph, ServiceError, replies
from hinsight.client.progress import model_bar, upload_bar
from hinsight_core.errors import InvalidInput

_SHOWN = 5


class Demo:
    def __init__(self, file: Path | None, params: str) -> None:
        self._file = file
        self._options: dict[str, Any] = parse_qs(params.removeprefix("?"), keep_blank_values=True)
        self._name = "demo-shop" if file is None else _name_for(file, params)

    def run(self, url: str, key: str | None) -> None:
        with Client(url, key) as client:
            graph = client.graph(self._name)
            if self._file is None:
                say("The demo's shop is generated: its customers, products and purchases are made up.")
            stored = next((each for each in client.graphs() if each["name"] == graph.name), None)
            if stored and stored["live_model"]:
                say("This graph is already stored and trained.")
            else:
                self._train(graph, is_stored=stored is not None)
            say("")
            show_graph(graph.info())
            _Samples(graph, url, needs_key=key is not None).show(is_shop=self._file is None)

    def _train(self, graph: Graph, is_stored: bool) -> None:
        # A training that Ctrl-C interrupted goes on by itself.
        pending = [model for model in (graph.models.all() if is_stored else []) if model["ended_at"] is None]
        if not pending:
            self._upload(graph)
        with model_bar() as progress:
            model = graph.models.wait((pending[0] if pending else graph.models.queue())["id"], progress=progress)
        say(f"Trained model {model['id']}.")

    def _upload(self, graph: Graph) -> None:
        if self._file is None:
            edges, nodes = shop.generate_shop()
            written = graph.upload(edges, negative="returned")
            graph.upload_names(nodes, attributes=["price", "released"])
        else:
            try:
                with upload_bar() as progress:
                    written = graph.upload(self._file, progress=progress, **self._options)
            except ServiceError as error:
                hint = "Give any parameters as a query string, as in --params (PARAMS= for make) 'a=1&b=2'."
                raise ServiceError(f"{error}\n{hint}", error.status, error.problem) from None
        say(f"Uploaded {written['edges']:,} edges.")


def _name_for(file: Path, params: str) -> str:
    """Named after its content, so that the same file finds its model again, and no other graph is written to."""
    with file.open("rb") as opened:
        if not opened.seekable():
            raise InvalidInput(f"{file} is a pipe; save it as a file first.")
        digest = hashlib.file_digest(opened, "sha256")
    digest.update(params.encode(errors="replace"))
    stem = re.sub(r"[^A-Za-z0-9]+", "-", file.name.partition(".")[0]).strip("-")[:40] or "graph"
    return f"{stem}-{digest.hexdigest()[:8]}"


class _Samples:
    def __init__(self, graph: Graph, url: str, needs_key: bool) -> None:
        self._graph = graph
        self._url = f"{url}/v1/graphs/{graph.name}"
        self._curl = 'curl -H "Authorization: Bearer $HINSIGHT_API_KEY"' if needs_key else "curl"

    def show(self, is_shop: bool) -> None:
        graph = self._graph
        edge_types = graph.info()["edge_types"]
        busiest = max(edge_types, key=lambda each: each["edges"] or 0)
        customer = graph.find_nodes(shop.SAMPLE_CUSTOMER if is_shop else "", type=busiest["source_type"], k=1)[0]
        item, *others = graph.find_nodes(type=busiest["target_type"], k=2)

        hop: dict[str, Any] = {"edge_type": busiest["edge_type"], "k": _SHOWN}
        if sum(each["edge_type"] == busiest["edge_type"] for each in edge_types) > 1:
            hop["type"] = busiest["target_type"]
        asked = {"node": reference(customer), **hop}
        self._links(f"Recommendations for {label(customer)}, with the reasons", {**asked, "k": 3, "explain": "true"})
        if busiest["events"]:
            again = "Buy again" if is_shop else "Likeliest to recur"
            self._links(again, {**asked, "only_linked": "true", "k": 3, "explain": "true"})
            self._links("Trending", {**hop, "type": busiest["target_type"], "method": "trending"})
        self._links(f"With {label(item)} in the basket", {**asked, "history": reference(item)})
        if is_shop:
            self._links("Under 25, and at most two of a brand", {**asked, **shop.SAMPLE_RULES})
        self._similar(item, [*others, customer])

    def _links(self, title: str, params: dict[str, Any]) -> None:
        with self._sample(title, "links", params):
            show_ranking(self._graph.links(**params))

    def _similar(self, item: replies.Node, others: list[replies.Node]) -> None:
        graph, node = self._graph, reference(item)
        with self._sample(f"The vector of {label(item)}", "vectors", {"node": node}):
            vector = graph.vector(node)
            say(f"[{', '.join(f'{value:.3f}' for value in vector[:6])}, ...] in {len(vector)} dimensions")

        with self._sample(f"Nearest by vector to {label(item)}", "neighbors", {"node": node, "k": _SHOWN}):
            show_ranking(graph.neighbors(node, k=_SHOWN))

        with self._sample(f"Most related by paths to {label(item)}", "related", {"node": node, "k": _SHOWN}):
            related = graph.related(node, k=_SHOWN)
            show_ranking(related)
            others = [*related["items"], *others]

        other = reference(others[0])
        with self._sample(
            "Why two nodes are related", "relevance", {"source": node, "target": other, "explain": "true"}
        ):
            show_relevance(graph.relevance(node, other, explain=True))

    @contextmanager
    def _sample(self, title: str, route: str, params: dict[str, Any]) -> Iterator[None]:
        say("")
        say(title, "bold")
        say(
            f"{self._curl} {shlex.quote(f'{self._url}/{route}?' + urlencode(params, safe=':', quote_via=quote))}",
            "cyan",
        )
        try:
            yield
        except ServiceError as error:
            if error.status >= 500:
                raise
            # Not every graph has an answer to every kind of question.
            say(str(error), "yellow")
