"""Options that several commands share, each declared once."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])
Options = dict[str, Any]

GraphName = Annotated[str, typer.Argument(help="The graph's name.")]
Node = Annotated[str, typer.Argument(help="A node, written type:id.")]


def option(kind: Any, description: str, *flags: str, **settings: Any) -> Any:
    """An option that is None unless it is given, so that the default is the service's."""
    if kind == list[str]:
        settings["metavar"] = "<str>"
    return Annotated[kind | None, typer.Option(*flags, help=description, **settings)]


def json_object(text: str) -> Options:
    try:
        parsed = json.loads(text)
    except ValueError as error:
        raise typer.BadParameter(f"give a JSON object: {error}.") from None
    if not isinstance(parsed, dict):
        raise typer.BadParameter("give a JSON object, in braces.")
    return parsed


def json_option(description: str, *flags: str) -> Any:
    """An option that may be repeated, each time with a JSON object."""
    return option(list[Any], description, *flags, parser=json_object, metavar="<json>")


def takes(*groups: Options) -> Callable[[Command], Command]:
    """Give a command these options, and those that every call to the service has, through its `**options`."""

    def add(command: Command) -> Command:
        added = {name: hint for group in (*groups, _CALL) for name, hint in group.items()}
        *own, _ = inspect.signature(command).parameters.values()
        more = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in added.items()
        ]
        command.__signature__ = inspect.Signature([*own, *more])  # type: ignore[attr-defined]
        command.__annotations__ |= added
        return command

    return add


_CALL = {
    "json": option(bool, "Print the service's reply as JSON.", "--json"),
    "url": option(str, "The service. [default: HINSIGHT_URL, or http://127.0.0.1:8000]"),
    "key": option(str, "Its key. Other users can see arguments, so prefer HINSIGHT_API_KEY."),
}


class Call:
    """A command's options, parted into how to reach the service and what to tell it."""

    def __init__(self, options: Options) -> None:
        self.given = {name: value for name, value in options.items() if value not in (None, []) and name not in _CALL}
        self._options = options

    def __enter__(self) -> "Call":
        from hinsight.client import Client

        self.client: Client = Client(self._options["url"], self._options["key"])
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    def print(self, reply: Any, show: Callable[[Any], None]) -> None:
        if self._options["json"]:
            print(json.dumps(reply, indent=2))
        else:
            show(reply)
