"""The models of one graph."""

import time
from collections.abc import Callable
from typing import Any, Unpack, cast

from hinsight.client.connection import Connection, segment
from hinsight.client.errors import TrainingError
from hinsight.client.options import TrainingOptions
from hinsight.client.replies import Comparison, Model

OnModel = Callable[[Model], object]

_WATCHED_WAIT, _LONGEST_WAIT = 0.2, 30.0


class Models:
    def __init__(self, connection: Connection, graph_path: str) -> None:
        self._connection = connection
        self._graph_path = graph_path
        self._path = f"{graph_path}/models"

    def queue(self, **options: Unpack[TrainingOptions]) -> Model:
        """Start a training, and return at once. The options are laid over the live model's, unless `defaults`."""
        return cast(Model, self._connection.call("POST", self._path, json=options, repeatable=False))

    def all(self) -> list[Model]:
        """Newest first."""
        return cast(list[Model], self._connection.call("GET", self._path)["models"])

    def wait(self, model_id: str, *, timeout: float | None = None, progress: OnModel | None = None) -> Model:
        """Return the model once it can be queried. After `timeout` seconds, raise TimeoutError while it trains on."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            wait = max(0.001, min(_WATCHED_WAIT if progress else _LONGEST_WAIT, deadline - time.monotonic()))
            model: Model = self._call("GET", model_id, params={"wait": wait}, extra_seconds=wait)
            if progress:
                progress(model)
            if model["status"] == "ready":
                return model
            if model["status"] in ("failed", "cancelled"):
                raise TrainingError(model["error"] or f"The training of model {model_id} was cancelled.")
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Model {model_id} is still {model['status']} after {timeout} s.")

    def get(self, model_id: str) -> Model:
        """Its status, options and evaluation, and its `live_score` on the events written since it was trained."""
        return cast(Model, self._call("GET", model_id))

    def compare(self, *model_ids: str, events: int | None = None) -> Comparison:
        """Score models on the same events, against the first. Without ids: the live one, and the other ready ones."""
        params = {"model": model_ids or None, "events": events}
        path = f"{self._graph_path}/comparison"
        return cast(Comparison, self._connection.call("GET", path, params=params, extra_seconds=None))

    def activate(self, model_id: str) -> Model:
        """Make a ready model the live one. This is also how to roll back."""
        return cast(Model, self._call("POST", model_id, "/activate"))

    def cancel(self, model_id: str) -> Model:
        return cast(Model, self._call("POST", model_id, "/cancel", repeatable=False))

    def delete(self, model_id: str) -> None:
        self._call("DELETE", model_id, repeatable=False)

    def metapaths(self, model_id: str) -> dict[str, Any]:
        """The meta-paths that a model uses, and what it has learned of them."""
        return cast(dict[str, Any], self._call("GET", model_id, "/metapaths"))

    def _call(self, method: str, model_id: str, action: str = "", **request: Any) -> Any:
        return self._connection.call(method, f"{self._path}/{segment(model_id)}{action}", **request)
