"""Progress bars, on standard error."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from hinsight.client.bodies import OnBytes
from hinsight.client.models import OnModel
from hinsight.client.replies import Progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters with which stored text could steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _bar() -> bars.Progress:
    console = Console(markup=False, emoji=False, highlight=False, stderr=True)
    columns = bars.SpinnerColumn(), bars.BarColumn(30), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    description = bars.TextColumn("{task.description}", markup=False)
    is_live = console.is_terminal or console.is_jupyter
    return bars.Progress(*columns, description, console=console, transient=True, disable=not is_live)


@contextmanager
def upload_bar() -> Iterator[OnBytes]:
    with _bar() as bar:
        task = bar.add_task("Sending", total=None)

        def update(sent: int, size: int) -> None:
            # One short of the end, to keep the clock running while the service reads the file.
            description = f"Sending {size / 1e6:,.1f} MB" if sent < size else "Checking and storing"
            bar.update(task, completed=sent, total=size + 1, description=description)

        yield update


@contextmanager
def training_bar(waiting: str = "Starting") -> Iterator[Callable[[Progress], None]]:
    """Where there is no terminal, each stage gets a line."""
    with _bar() as bar:
        task = bar.add_task(waiting, total=1)
        seen: set[str] = set()

        def update(progress: Progress) -> None:
            stage = printable(progress["stage"])
            loss = "" if progress["loss"] is None else f", loss {progress['loss']:.4g}"
            bar.update(task, completed=progress["fraction"], description=f"Training: {stage}{loss}")
            if bar.disable and stage not in seen:
                bar.console.print(f"{progress['fraction']:4.0%} {stage}")
            seen.add(stage)

        yield update


@contextmanager
def model_bar() -> Iterator[OnModel]:
    """`training_bar`, for a model that a service trains."""
    with training_bar("Waiting for a worker") as update:
        yield lambda model: model["status"] == "running" and model["progress"] and update(model["progress"])
